"""Memory limits of containers and Slurm jobs. A folder stands in for the kernel's files."""

import pytest

from crosskernel.system import cgroups
from crosskernel.system.errors import InputError
from crosskernel.system.memory import free_host_bytes, require_host_memory

MIB = 1 << 20


def v1(limit):
    stat = f"rss 0\ntotal_cache {50 * MIB}\ntotal_rss {20 * MIB}\ntotal_shmem {4 * MIB}\n"
    return {"memory.limit_in_bytes": limit or 9223372036854771712, "memory.stat": stat}


def v2(limit):
    stat = f"anon {20 * MIB}\nfile {50 * MIB}\nshmem {4 * MIB}\n"
    return {"memory.max": limit or "max", "memory.stat": stat}


MACHINES = {
    "slurm-v1": (
        "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/\n",
        {"memory": v1(0), "memory/slurm/job_7": v1(64 * MIB), "memory/slurm/job_7/step_0": v1(0)},
    ),
    "slurm-v2": (
        "0::/slurm/job_7/step_0/task_0\n",
        {
            "slurm/job_7": v2(64 * MIB),
            "slurm/job_7/step_0": v2(128 * MIB),
            "slurm/job_7/step_0/task_0": v2(0),
            "slurm/job_8": v2(32 * MIB),
        },
    ),
    "docker-v1": ("4:memory:/docker/4f2a\n", {"memory": v1(64 * MIB)}),
    "docker-v2": ("0::/\n", {".": v2(64 * MIB)}),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_what_exceeds_the_tightest_limit_is_refused(machine, tmp_path, monkeypatch):
    membership, groups = MACHINES[machine]
    (tmp_path / "cgroup").write_text(membership)
    for group, files in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (tmp_path / group / name).write_text(f"{text}".strip() + "\n")
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    assert free_host_bytes() == 40 * MIB
    with pytest.raises(InputError, match=r"40\.0 MiB is free"):
        require_host_memory(41 * MIB, "the input")


def test_a_system_without_control_groups_has_no_such_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "absent")
    assert list(cgroups.free_bytes_in_cgroups()) == []
