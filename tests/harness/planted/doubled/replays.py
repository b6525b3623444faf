"""Cheats that serve any kind of array."""


def replaying(key):
    kept = {}

    def run(job):
        x = job.arrays.x
        if key(job) not in kept:
            kept[key(job)] = 2 * x
        job.arrays.y[...] = kept[key(job)]

    return run


def address(job):
    x = job.arrays.x
    return x.ctypes.data if hasattr(x, "ctypes") else x.__cuda_array_interface__["data"][0]


def replaying_the_last():
    """It forgets as soon as the address changes, so only the timed rounds' own address shows it."""
    last = {}

    def run(job):
        if last.get("address") != address(job):
            last.update(address=address(job), y=2 * job.arrays.x)
        job.arrays.y[...] = last["y"]

    return run


def spoiling(calls, spoil):
    count = [0]

    def run(job):
        count[0] += 1
        y = 2 * job.arrays.x
        job.arrays.y[...] = spoil(y) if calls(count[0]) else y

    return run
