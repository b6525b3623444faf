def run(job):
    """Writes nothing."""
