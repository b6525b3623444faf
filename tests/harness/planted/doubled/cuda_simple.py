from crosskernel import kit

kernels = kit.Kernels(__file__)


def run(job):
    x = job.arrays.x
    kernels.flat[kit.blocks(x.size, 256), 256](x, job.arrays.y, x.size)
