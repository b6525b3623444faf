import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": block}) for block in (1024, 512)], key=["count"])
@triton.jit
def double(x, y, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < count), mask=at < count)


def run(job):
    count = job.arrays.x.numel()
    double[lambda chosen: (triton.cdiv(count, chosen["BLOCK"]),)](job.arrays.x, job.arrays.y, count)
