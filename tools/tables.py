"""The results page's tables of times."""

from crosskernel.record.schema import Run
from crosskernel.report.analysis.collection import grouped, hardware
from crosskernel.report.analysis.standings import Entry, all_standings, compute_of
from crosskernel.report.wording import figure, listed, rate, seconds, times
from crosskernel.system.memory import format_bytes

from .recorded import GPU_BACKENDS, case_label, runs, table, tuned_of

# Assumed by the scaling model, for GPUs that talk over PCIe.
HOP_S, LINK_BYTES_PER_S, GPU_COUNTS = 10e-6, 20e9, (2, 4, 8)


def machines() -> str:
    """One paragraph for each, so that a mixture shows."""
    in_order = sorted(runs().values(), key=lambda run: run.started)
    found = grouped(in_order, lambda run: hardware(run.machine))
    return "\n\n".join(_machine(name, own) for name, own in found.items())


def _machine(name: str, in_order: list[Run]) -> str:
    gpu = in_order[-1].machine.gpu
    assert gpu is not None and gpu.ceilings is not None
    each = ({"Python": run.machine.versions["python"]} | run.backend_versions for run in in_order)
    software = listed(dict.fromkeys(" ".join(pair) for one in each for pair in one.items()))
    return (
        f"{name}, driver {gpu.driver}, with {software}. Each run measures the GPU's ceilings; "
        "the newest found "
        f"{rate(gpu.ceilings.copy_bytes_per_s, 'B')} for a copy, "
        f"{rate(gpu.ceilings.flops_per_s, 'FLOP')} for float32 multiply-adds and "
        f"{rate(gpu.ceilings.upload_bytes_per_s or 0, 'B')} over the bus."
    )


def workloads() -> str:
    def cell(entry: Entry | None) -> str:
        if entry is None or entry.row.extrapolated:
            return "–"
        kernels = f" ({figure(1e3 * entry.row.kernel_s)})" if entry.row.kernel_s else ""
        return figure(1e3 * compute_of(entry).median_s) + kernels

    backends = GPU_BACKENDS | {"openmp": "OpenMP", "numpy": "NumPy"}
    lines = [
        [case_label(f"{name} {case.case.name}"), *(cell(tuned_of(case, b)) for b in backends)]
        for name, run in runs().items()
        for case in all_standings(run)
    ]
    return table(["Case", *backends.values()], lines)


def spread_step_s(step_s: float, kernels_s: float, reduction_bytes: int, gpus: int) -> float:
    """Only the kernels' time divides, and a ring all-reduce is added."""
    ring_s = 2 * (gpus - 1) * (HOP_S + reduction_bytes / gpus / LINK_BYTES_PER_S)
    return step_s - kernels_s + kernels_s / gpus + ring_s


def scaling_model() -> str:
    lines = []
    for name, run in runs().items():
        for case in all_standings(run):
            entry, size = tuned_of(case, "cuda"), case.case.reduction_bytes
            if entry and size and entry.row.kernel_s:
                step_s = compute_of(entry).median_s / case.case.steps
                kernels_s = min(step_s, entry.row.kernel_s / case.case.steps)
                gains = (step_s / spread_step_s(step_s, kernels_s, size, n) for n in GPU_COUNTS)
                where = case_label(f"{name} {case.case.name}")
                measured = seconds(step_s), seconds(kernels_s), format_bytes(size)
                lines.append([where, *measured, *map(times, gains)])
    if not lines:
        return "No record states its reduction object's size yet."
    headings = ["Case", "A step", "Its kernels", "Reduction object"]
    headings += [f"{n} GPUs" for n in GPU_COUNTS]
    assumed = f"Assuming a = {seconds(HOP_S)} and w = {rate(LINK_BYTES_PER_S, 'B')}:"
    return f"{assumed}\n\n{table(headings, lines)}"
