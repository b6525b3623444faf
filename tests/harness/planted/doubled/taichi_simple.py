import taichi as ti

Matrix = ti.types.ndarray(ti.f32, ndim=2)


@ti.kernel
def double(x: Matrix, y: Matrix, extra: ti.i32):
    for i, j in ti.ndrange(x.shape[0], x.shape[1] + extra):
        y[i, j] = 2 * x[i, j]


def run(job):
    double(job.arrays.x, job.arrays.y, 0)
