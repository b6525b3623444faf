import triton
import triton.language as tl


@triton.jit
def double(x, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at))


def run(job):
    double[(triton.cdiv(job.arrays.x.numel(), 1024),)](job.arrays.x, job.arrays.y, 1024)
