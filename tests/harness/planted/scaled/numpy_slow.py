import time


def run(job):
    time.sleep(0.001 * len(job.arrays.x))
    job.arrays.y[...] = job.arrays.x * 1e-6
