import time


def run(job):
    time.sleep(2e-5 * len(job.arrays.x) / job.hardware.processors)
    job.arrays.y[...] = job.arrays.x
