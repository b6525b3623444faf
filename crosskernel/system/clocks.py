"""A clock that other processes do not move."""

import os
import time


def busy_s() -> float:
    """The CPU time of this thread, and of the programs that this process has waited for."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system
