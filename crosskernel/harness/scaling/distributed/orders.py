"""Rank 0 gives each rank an order, and every rank carries it out on its own device."""

import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from ....system.errors import InputError, RankFailed, Unavailable
from ...workers.messages import Target
from . import launch
from .runner import RankRunner

# Between orders a rank waits while rank 0 reads files and runs the oracle, for however long. A
# rank that dies closes its connections, which ends any wait at once.
_IDLE = timedelta(days=30)
_runners: dict[Target, RankRunner] = {}
_own_gpus: list[bool] = []


@dataclass(frozen=True)
class Order:
    target: Target
    threads: int
    method: str  # By name, so that a RankRunner's own takes the place of a Runner's.
    args: tuple[Any, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def joined() -> Iterator[None]:
    """On rank 0, the others are dismissed however the block ends, unless one has failed."""
    own_gpu = launch.take_a_gpu()
    dist.init_process_group("gloo", timeout=_IDLE)
    launch.note_joined(dist.get_world_size())
    _own_gpus[:] = [False] * launch.ranks()
    dist.all_gather_object(_own_gpus, own_gpu)
    in_step = True
    try:
        yield
    except (RankFailed, KeyboardInterrupt):
        in_step = False
        raise
    finally:
        if in_step:
            if dist.get_rank() == 0:
                with _failures_named():
                    _next_order([None] * launch.ranks())
            dist.destroy_process_group()


def own_gpus() -> bool:
    return all(_own_gpus)


def serve() -> None:
    with _failures_named():
        while order := _next_order(None):
            _carry_out(order)


def give(orders: Sequence[Order]) -> Any:
    """Send each rank its order. Returns rank 0's result, or raises the first refusal."""
    with _failures_named():
        own = _next_order(orders)
        assert own is not None
        result, refusals = _carry_out(own)
    for refusal in filter(None, refusals):
        raise refusal
    return result


def runner_for(target: Target, threads: int) -> RankRunner:
    if target not in _runners:
        _runners[target] = RankRunner(target, threads)
    return _runners[target]


def _next_order(orders: Sequence[Order | None] | None) -> Order | None:
    received: list[Any] = [None]
    dist.scatter_object_list(received, None if orders is None else list(orders), src=0)
    order: Order | None = received[0]
    return order


def _carry_out(order: Order) -> tuple[Any, list[Exception | None]]:
    for name, value in order.environment.items():
        os.environ.setdefault(name, f"{value}-{dist.get_rank()}")
    result = refusal = None
    try:
        result = getattr(runner_for(order.target, order.threads), order.method)(*order.args)
    except (InputError, Unavailable) as error:
        refusal = error
    refusals: list[Any] = [None] * launch.ranks()
    dist.all_gather_object(refusals, refusal)
    return result, refusals


@contextmanager
def _failures_named() -> Iterator[None]:
    """The others may be inside a collective that can never end, so nothing can go on."""
    try:
        yield
    except Exception as error:
        details = traceback.format_exc()
        raise RankFailed(
            f"{details}rank {launch.rank()} cannot go on, so the job ends: "
            f"{type(error).__name__}: {error}"
        ) from error
