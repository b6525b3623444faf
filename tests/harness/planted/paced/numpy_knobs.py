import time

TUNABLE = {"nap_ms": (60, 1, 10), "spoil": (0, 1)}


def run(job):
    """The quickest candidates are wrong."""
    wrong = job.tuning["spoil"] or job.tuning["nap_ms"] == 1
    time.sleep(job.tuning["nap_ms"] / 1000 * (not wrong))
    job.arrays.y[...] = job.arrays.x + wrong
