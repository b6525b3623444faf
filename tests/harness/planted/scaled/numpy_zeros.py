def run(job):
    job.arrays.y[...] = 0
