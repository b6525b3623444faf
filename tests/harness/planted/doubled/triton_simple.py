import triton
import triton.language as tl


@triton.jit
def double(x, y, columns, width, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + j
    tl.store(y + at, 2 * tl.load(x + at, mask=j < width, other=0.0), mask=j < width)


def launch(job, width):
    rows, columns = job.shapes["x"]
    double[(rows,)](job.arrays.x, job.arrays.y, columns, width, triton.next_power_of_2(columns + 1))


def run(job):
    launch(job, job.shapes["x"][1])
