def run(job):
    job.arrays.y[:-1] = job.arrays.x[:-1] * 1e-6
