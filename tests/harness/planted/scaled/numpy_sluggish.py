import time


def run(job):
    """Slow to start, however little work there is."""
    time.sleep(0.25 + 0.0001 * len(job.arrays.x))
    job.arrays.y[...] = job.arrays.x * 1e-6
