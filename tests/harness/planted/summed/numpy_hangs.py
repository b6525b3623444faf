import time

from . import numpy_simple


def run(job):
    if job.rank == 1:
        time.sleep(3600)
    numpy_simple.run(job)
