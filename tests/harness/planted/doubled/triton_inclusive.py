from .triton_simple import launch


def run(job):
    launch(job, job.shapes["x"][1] + 1)
