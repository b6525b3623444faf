import time

from crosskernel import kit


def run(job):
    threads = job.hardware.processors
    kit.parallel_for(threads, lambda *_: time.sleep(2e-5 * len(job.arrays.x) / threads), threads)
    job.arrays.y[...] = job.arrays.x
