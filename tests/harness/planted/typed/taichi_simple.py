import taichi as ti

Matrix = ti.types.ndarray(ndim=2)


@ti.kernel
def multiply(a: Matrix, b: Matrix, c: Matrix):
    for row, column in c:
        total = 0.0
        for k in range(a.shape[1]):
            total += ti.f32(a[row, k]) * ti.f32(b[k, column])
        c[row, column] = total


def run(job):
    multiply(job.arrays.a, job.arrays.b, job.arrays.c)
