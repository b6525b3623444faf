"""What a run learns of its backends and its machine before the first row."""

import contextlib
from collections.abc import Callable, Sequence
from importlib import import_module

from msgspec.structs import replace

from ... import report
from ...model.dtypes import DEFAULT
from ...model.implementation import Peer
from ...record.schema import PEER, CaseInfo, Ceilings, Processor, Row, Run
from ...system.errors import Unavailable
from ..measuring.metrics import arithmetic_type, tensor_core_type
from ..provenance import describe_backend
from ..workers.messages import Target
from ..workers.pool import Pool, target_of
from ..workers.runner import Runner
from ..workers.worker import Failure, Worker
from .plan import PlannedRow


def probe_machine(
    run: Run, pool: Pool, planned_rows: Sequence[PlannedRow], say: Callable[[str], None]
) -> None:
    """Record the backends' versions and the devices' ceilings.

    It waits for every worker, so that none is still importing while another is timed.
    """
    _import_meanwhile(pool, planned_rows, has_gpu=run.machine.gpu is not None)
    is_bench = run.over is not None  # Its user is waiting, so it measures only what a row needs.
    host = pool.worker(Target(PEER, "numpy", in_process=is_bench))  # It opens on any machine.
    asked = {planned.backend for planned in planned_rows}
    for target, worker in pool.workers.items():
        versions = {}
        with contextlib.suppress(Unavailable, Failure):
            versions = worker.opened().versions
        if target.backend == PEER:
            run.machine.versions.update(versions)
        elif target.backend in asked:
            run.backends[target.backend] = describe_backend(target.described_backend, versions)
    for worker in pool.workers.values():
        if worker.on_gpu and (adapter := worker.opened().adapter) and not run.machine.gpu:
            found = Processor(
                name=adapter.name, cores=0, memory_bytes=adapter.memory_bytes, api=adapter.api
            )
            run.machine = replace(run.machine, gpu=found)
    if run.policy.check_only:
        return
    cpu, gpu = run.machine.cpu, run.machine.gpu
    if not is_bench or any(w.is_open and not w.on_gpu for w in pool.workers.values() if w != host):
        ceilings = _ceilings(host, say)
        cpu = replace(cpu, ceilings=ceilings and _or_compiled(ceilings, pool))
    gpu_workers = [worker for worker in pool.workers.values() if worker.on_gpu]
    gpu_workers.sort(key=lambda worker: bool(worker.opened().adapter))  # CUDA can be profiled.
    if gpu and gpu_workers:
        gpu = replace(gpu, ceilings=_ceilings(gpu_workers[0], say))
    run.machine = replace(run.machine, cpu=cpu, gpu=gpu)


def probe_arithmetic(
    run: Run, pool: Pool, row: Row, case: CaseInfo, tensor_cores: bool
) -> Processor:
    """The row's processor, with the ceilings of its type measured if the run lacks them."""
    on_gpu = row.device == "gpu"
    processor = run.machine.gpu if on_gpu and run.machine.gpu else run.machine.cpu
    if not (ceilings := processor.ceilings) or row.distribution or not case.flops_per_step:
        return processor
    workers = [w for w in pool.workers.values() if w.is_open and w.on_gpu == on_gpu]
    if not on_gpu:
        workers = [*_compiled_for_cpu(pool), *workers]

    def measure(rates: dict[str, float], dtype: str, on_tensor_cores: bool) -> None:
        for worker in workers:  # Not every backend can reach every type's peak.
            if dtype not in rates and worker.opened().mode == row.device:
                with contextlib.suppress(Unavailable, Failure):
                    rates[dtype] = worker.call(Runner.arithmetic_ceiling, dtype, on_tensor_cores)
                worker.let_go()

    if arithmetic_type(row) != DEFAULT:
        measure(ceilings.typed_flops_per_s, arithmetic_type(row), False)
    if tensor_cores and on_gpu:
        measure(ceilings.tensor_flops_per_s, tensor_core_type(row), True)
    return processor


def _or_compiled(ceilings: Ceilings, pool: Pool) -> Ceilings:
    """BLAS falls short of a compiled loop on some processors, and has a matrix unit on others."""
    for worker in _compiled_for_cpu(pool):
        with contextlib.suppress(Unavailable, Failure):
            rate = worker.call(Runner.arithmetic_ceiling, DEFAULT, False)
            if rate > ceilings.flops_per_s:
                method = worker.call(Runner.probes_method)
                ceilings = replace(ceilings, flops_per_s=rate, method=method)
        worker.let_go()
    return ceilings


def _compiled_for_cpu(pool: Pool) -> list[Worker]:
    return [
        worker
        for target, worker in pool.workers.items()
        if worker.is_open and target.backend != PEER
        if target.cache_variables and target.described_backend.cpu_only
    ]


def _import_meanwhile(pool: Pool, planned_rows: Sequence[PlannedRow], has_gpu: bool) -> None:
    """Import the report and the peers' libraries now, while the GPU's workers start."""
    import_module(".page", report.__name__)
    peers = [planned.program for planned in planned_rows if isinstance(planned.program, Peer)]
    for peer in sorted(peers, key=lambda peer: peer.arrays == "torch"):  # Its worker is slow.
        if has_gpu or not peer.gpu_only:
            with contextlib.suppress(Unavailable, Failure):
                pool.worker(target_of(peer)).call(Runner.preload, peer.requires)


def _ceilings(worker: Worker, say: Callable[[str], None]) -> Ceilings | None:
    try:
        ceilings = worker.call(Runner.ceilings)
    except (Unavailable, Failure) as failure:
        say(f"the ceilings could not be measured: {failure}")
        return None
    worker.let_go()
    return ceilings
