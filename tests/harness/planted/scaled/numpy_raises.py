def run(job):
    raise RuntimeError(f"cannot launch {__file__}")
