import os


def run(job):
    os.abort()
