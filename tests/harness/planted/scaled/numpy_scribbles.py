def run(job):
    job.arrays.y[...] = job.arrays.x * 1e-6
    job.arrays.x[0] = 0
