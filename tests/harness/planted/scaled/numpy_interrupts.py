import os
import signal
import time


def run(job):
    os.kill(os.getppid(), signal.SIGINT)
    time.sleep(60)
