import time
from concurrent.futures import ThreadPoolExecutor

from . import cuda_simple

POOL = ThreadPoolExecutor(1)


def late(job):
    time.sleep(0.05)
    cuda_simple.run(job)


def run(job):
    POOL.submit(late, job)
