from crosskernel.launchers.cuda import Kernels

kernels = Kernels(__file__)


def run(job):
    a = job.arrays
    kernels.scale[1, 256](a.x, a.y, a.x.size, 0)
