import os

from . import numpy_simple


def run(job):
    if job.rank == 1:
        os._exit(9)
    numpy_simple.run(job)
