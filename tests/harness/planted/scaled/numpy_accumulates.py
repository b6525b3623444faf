kept = {}


def run(job):
    kept["y"] = kept.get("y", 0) + job.arrays.x * 1e-6
    job.arrays.y[...] = kept["y"]
