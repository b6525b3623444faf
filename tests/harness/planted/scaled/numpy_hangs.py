import time


def run(job):
    time.sleep(3600)
