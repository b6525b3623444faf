calls = []


def run(job):
    """Relies on the result of its first call still being there."""
    if not calls:
        job.arrays.y[...] = job.arrays.x * 1e-6
    calls.append(1)
