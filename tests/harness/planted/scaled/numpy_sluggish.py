import time

import numpy as np


def run(job):
    """Slow to start, however little work there is."""
    time.sleep(0.3)
    np.multiply(job.arrays.x, 1e-6, out=job.arrays.y)
