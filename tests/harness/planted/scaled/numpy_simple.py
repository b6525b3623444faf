def run(job):
    job.arrays.y[...] = job.arrays.x * 1e-6
