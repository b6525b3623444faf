def run(job):
    job.arrays.total[0] = sum(x.sum() for (x,) in job.chunks(job.arrays.x))
    job.merge(job.arrays.total)
