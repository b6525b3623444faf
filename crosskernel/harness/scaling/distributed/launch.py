"""What torchrun's environment says about this process."""

import os

from ....devices import telemetry
from ....system.threads import usable_cores

_joined: list[int] = []


def is_launched() -> bool:
    """Other schedulers set RANK too, for jobs that are not ours to join."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def rank() -> int:
    return int(os.environ["RANK"]) if is_launched() else 0


def ranks() -> int:
    """0 unless this process has joined others."""
    return _joined[0] if _joined else 0


def note_joined(count: int) -> None:
    _joined[:] = [count]


def own_cores() -> int:
    return max(1, usable_cores() // _neighbours()) if ranks() else usable_cores()


def command_prefix() -> str:
    if not ranks():
        return ""
    nodes = ranks() // _neighbours()
    return f"torchrun {f'--nnodes {nodes} ' * (nodes > 1)}--nproc-per-node {_neighbours()} -m "


def take_a_gpu() -> bool:
    """Hide all GPUs but one, before any library looks. Says whether no other rank shares it."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = (
        [str(n) for n in range(telemetry.gpu_count())] if visible is None else visible.split(",")
    )
    if cards:
        os.environ["CUDA_VISIBLE_DEVICES"] = cards[int(os.environ["LOCAL_RANK"]) % len(cards)]
    return len(cards) >= _neighbours()


def _neighbours() -> int:
    """The ranks on this machine."""
    return int(os.environ["LOCAL_WORLD_SIZE"])
