import time


def run(job):
    time.sleep(0.02)
    job.arrays.y[...] = job.arrays.x
