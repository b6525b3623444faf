"""The results page's tables of times."""

from collections.abc import Callable

from crosskernel.core.memory import format_bytes
from crosskernel.core.record import Run
from crosskernel.reports.collection import hardware
from crosskernel.reports.standings import Entry, all_standings, compute_of
from crosskernel.reports.wording import figure, listed, marked, rate, seconds, times

from .recorded import case_label, case_named, entry_of, runs, settings, table

# Assumed by the scaling model, for GPUs that talk over PCIe.
HOP_S, LINK_BYTES_PER_S, GPU_COUNTS = 10e-6, 20e9, (2, 4, 8)


def machines() -> str:
    """One paragraph for each, so that a mixture shows."""
    newest = {
        hardware(run.machine): run for run in sorted(runs().values(), key=lambda r: r.started)
    }
    return "\n\n".join(_machine(name, run) for name, run in newest.items())


def _machine(name: str, run: Run) -> str:
    gpu = run.machine.gpu
    assert gpu is not None and gpu.ceilings is not None
    versions = {k: v for one in run.backends.values() for k, v in one.versions.items()}
    software = listed(
        f"{k} {v}" for k, v in {"Python": run.machine.versions["python"], **versions}.items()
    )
    return (
        f"{name}, driver {gpu.driver}, with {software}. Each run measures the GPU's ceilings; "
        "the newest found "
        f"{rate(gpu.ceilings.copy_bytes_per_s, 'B')} for a copy, "
        f"{rate(gpu.ceilings.flops_per_s, 'FLOP')} for float32 multiply-adds and "
        f"{rate(gpu.ceilings.upload_bytes_per_s or 0, 'B')} over the bus."
    )


def workloads() -> str:
    return "\n\n".join(
        f"### {name}\n\n`{run.command}`\n\n{_times(run)}" for name, run in runs().items()
    )


def _times(run: Run) -> str:
    cases = all_standings(run)
    rows = {(e.row.backend, e.row.variant): e for case in cases for e in case.entries if e.timed}

    def cell(entry: Entry | None) -> str:
        if entry is None:
            return "–"
        text = figure(1e3 * entry.total.median_s)
        if entry.row.device == "gpu":
            text += f" ({figure(1e3 * compute_of(entry).median_s)})"
        wrong = entry.row.check and not entry.row.check.passed
        return marked(text, entry.row.extrapolated) + ("†" if wrong else "")

    lines = [
        [
            ", ".join([entry.name, *entry.marks]),
            str(entry.sloc) if entry.effort else "",
            *(cell(entry_of(case, *key)) for case in cases),
        ]
        for key, entry in sorted(rows.items(), key=lambda pair: _place(run, pair[1]))
    ]
    return table(["Row", "Lines", *(f"`{case.case.name}`" for case in cases)], lines)


def _place(run: Run, entry: Entry) -> int:
    return [*run.backends, entry.row.backend].index(entry.row.backend)


def since_2008() -> str:
    def speedup(name: str, variant: str, time_s: Callable[[Entry], float]) -> str:
        standings = case_named(name)
        cpu, gpu = entry_of(standings, "numpy", variant), entry_of(standings, "cuda", "tuned")
        if cpu is None or gpu is None:
            return "–"
        return marked(
            times(cpu.total.median_s / time_s(gpu)), cpu.row.extrapolated or gpu.row.extrapolated
        )

    lines = [
        [
            case_label(then["case"]),
            then["size"],
            then["one"] or "–",
            then["four"],
            speedup(then["case"], "simple", lambda gpu: compute_of(gpu).median_s),
            speedup(then["case"], "tuned", lambda gpu: compute_of(gpu).median_s),
            speedup(then["case"], "tuned", lambda gpu: gpu.total.median_s),
        ]
        for then in settings()["published"]
    ]
    then_and_now = ["2008: one thread", "Four", "Now: one thread", "All", "All, with transfers"]
    return table(["Case", "Size in 2008", *then_and_now], lines, words=2)


def spread_step_s(step_s: float, kernels_s: float, reduction_bytes: int, gpus: int) -> float:
    """Only the kernels' time divides, and a ring all-reduce is added."""
    ring_s = 2 * (gpus - 1) * (HOP_S + reduction_bytes / gpus / LINK_BYTES_PER_S)
    return step_s - kernels_s + kernels_s / gpus + ring_s


def scaling_model() -> str:
    lines = []
    for name, run in runs().items():
        for case in all_standings(run):
            entry, size = entry_of(case, "cuda", "tuned"), case.case.reduction_bytes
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
