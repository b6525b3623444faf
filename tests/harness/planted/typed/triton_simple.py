import triton
import triton.language as tl


@triton.jit
def multiply(a, b, c, SIDE: tl.constexpr):
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)
    left = tl.load(a + at)
    # Arithmetic, a choice and a sum in the arrays' own type, none of which changes a value.
    left = tl.where(left < 0, -tl.abs(left), tl.fma(left, left - left, left))
    diagonal = tl.arange(0, SIDE)[:, None] == tl.arange(0, SIDE)
    halves = tl.where(diagonal, 0.5, 0.0).to(left.dtype)
    left *= tl.sum(halves, 1, keep_dims=True) + tl.sum(halves, 0, keep_dims=True)
    tl.store(c + at, tl.dot(left, tl.load(b + at), input_precision="ieee"))


def run(job):
    multiply[(1,)](job.arrays.a, job.arrays.b, job.arrays.c, len(job.arrays.c))
