from crosskernel.system.errors import Unavailable

from .numpy_simple import run

__all__ = ["run"]


def scratch(job):
    if job.rank == 1:
        raise Unavailable("this shard is not to its taste")
    return {}
