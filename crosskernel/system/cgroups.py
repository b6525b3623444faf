"""The memory that a container or a Slurm job leaves. Linux kills a process that takes more."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The file with the limit, and the entries of memory.stat that the kernel cannot drop to make room.
_V2 = "memory.max", ("anon", "shmem")
_V1 = "memory.limit_in_bytes", ("total_rss", "total_shmem")


def free_bytes_in_cgroups() -> Iterator[int]:
    """What is left under each limit on this process's control group and the groups above it.

    Slurm limits the job, and runs the process several groups below. A container may see its own
    group at the mount, under a path that names the host's folders.
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            limit_file, held = _V1 if controllers else _V2
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                folder = _MOUNT / controllers / group
                with suppress(OSError, ValueError):  # No such group here, or its limit is "max".
                    limit_bytes = int((folder / limit_file).read_text())
                    usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield max(0, limit_bytes - sum(int(usage.get(key, 0)) for key in held))
