from crosskernel.model.problem import Buffer


def scratch(job):
    return {f"part{i}": Buffer((1 << 30,), "float64") for i in range(4096)}


def run(job):
    job.arrays.y[...] = job.arrays.x * 1e-6
