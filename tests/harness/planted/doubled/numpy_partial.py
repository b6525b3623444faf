def run(job):
    job.arrays.y[:-1] = 2 * job.arrays.x[:-1]
