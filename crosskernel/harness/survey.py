"""What a run learns of its backends and its machine before the first row."""

import contextlib
from collections.abc import Callable, Sequence
from importlib import import_module

from msgspec.structs import replace

from .. import reports
from ..backends import find_backends
from ..core.errors import Unavailable
from ..core.implementation import Peer
from ..core.record import PEER, Ceilings, Run
from .plan import Item
from .pool import Pool, target_of
from .provenance import describe_backend
from .runner import Target
from .worker import Failure, Worker


def survey(run: Run, pool: Pool, items: Sequence[Item], say: Callable[[str], None]) -> None:
    """Waits for every worker, so that none is still importing while another is timed."""
    _import_meanwhile(pool, items, has_gpu=run.machine.gpu is not None)
    backends = find_backends()
    (baseline,) = (pool.worker(Target(b.name)) for b in backends.values() if b.baseline)
    asked = {item.backend for item in items}
    for target, worker in pool.workers.items():
        versions = {}
        with contextlib.suppress(Unavailable, Failure):
            versions = worker.opened().versions
        if target.backend == PEER:
            run.machine.versions.update(versions)
        elif target.backend in asked:
            run.backends[target.backend] = describe_backend(backends[target.backend], versions)
    cpu, gpu = replace(run.machine.cpu, ceilings=_ceilings(baseline, say)), run.machine.gpu
    gpu_workers = [worker for worker in pool.workers.values() if worker.on_gpu]
    if gpu and gpu_workers:
        gpu = replace(gpu, ceilings=_ceilings(gpu_workers[0], say))
    run.machine = replace(run.machine, cpu=cpu, gpu=gpu)


def _import_meanwhile(pool: Pool, items: Sequence[Item], has_gpu: bool) -> None:
    """What would otherwise be imported later, one at a time, while the GPU's workers start."""
    import_module(".page", reports.__name__)
    peers = [item.program for item in items if isinstance(item.program, Peer)]
    for peer in sorted(peers, key=lambda peer: peer.arrays == "torch"):  # Its worker is slow.
        if has_gpu or not peer.gpu_only:
            with contextlib.suppress(Unavailable, Failure):
                pool.worker(target_of(peer)).call("preload", peer.requires)


def _ceilings(worker: Worker, say: Callable[[str], None]) -> Ceilings | None:
    try:
        ceilings: Ceilings = worker.call("ceilings")
    except (Unavailable, Failure) as failure:
        say(f"the ceilings could not be measured: {failure}")
        return None
    worker.let_go()
    return ceilings
