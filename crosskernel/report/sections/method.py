"""How the figures were made, on what, and how to make them again."""

from ...record.schema import Processor, Run
from ...record.statistics import CONFIDENCE, LEAST_RATIO
from ...system.memory import format_bytes
from ..analysis.collection import Collection, machine_of
from ..analysis.selection import Selection
from ..document import Block, Command, Finding, Findings, Paragraph, Section
from ..wording import EXTRAPOLATED, counted, percent, rate, seconds

_METHOD = {
    "Simple and tuned": "Simple code is meant as a newcomer would write it from a tutorial, and"
    " tuned code as an expert would.",
    "Total": "One wall clock around a warm call, from host arrays to host arrays. It leaves out"
    " reading files and compiling.",
    "Phases": "Allocate, upload, compute, download and free are timed in separate, synchronised"
    " passes, so they need not add up to the total. Compute, the time “without transfers”, includes"
    " the cost of launching; kernels alone is the time that the GPU was busy. On the CPU, compute"
    " is the total.",
    "Transfer paths": "Native is the library's usual call on ordinary arrays. Staged takes ordinary"
    " arrays through pinned buffers. Pinned starts from arrays that are pinned already.",
    "Intervals and ties": f"Times are medians, with {percent(CONFIDENCE)} bootstrap intervals. A"
    " GPU total's is widened by how much the same transfers and host code drift. Two"
    f" rows tie if their intervals overlap or their medians are within {percent(LEAST_RATIO - 1)}."
    " A rank is one more than the number of rows that are clearly faster.",
    "Ceilings": "A share of a ceiling is the least bytes (copy) or operations (FMA) that the"
    " problem needs, over the kernels' time (on the CPU, the total), against the rate measured on"
    " that device in the same run.",
    "Extrapolation": "A row that would exceed the budget or the memory runs a part of the work, is"
    f" checked on that part, and has its times scaled up. They are marked “{EXTRAPOLATED}”, as are"
    " ratios that use them.",
}


def method_section(of_workloads: bool = True) -> Section:
    left_out = () if of_workloads else ("Simple and tuned", "Extrapolation")
    return Section("Method", [_facts({k: v for k, v in _METHOD.items() if k not in left_out})])


def backends_section(collection: Collection) -> Section:
    backends = {name: b for run in collection.runs for name, b in run.backends.items()}
    facts = {}
    for backend in backends.values():
        lines = counted(backend.transfer_sloc, "line") if backend.transfer_sloc else "none"
        facts[backend.title] = " ".join([f"Transfer code: {lines}.", *backend.caveats])
    about = Paragraph(
        "A backend's transfer code is written once for all workloads. Its lines are stated here,"
        " and are in no row's count."
    )
    return Section("Backends", [about, _facts(facts)] if facts else [])


def reproduction_section(selection: Selection, options: str) -> Section:
    """`options` are those that `report` was given."""
    collection = selection.own
    runs = collection.runs
    folders = [f"run-{number}" for number in range(1, len(runs) + 1)]
    commands = [f"{run.command} --report-dir={f}" for run, f in zip(runs, folders, strict=True)]
    text = "These commands measure again, and make this report from the new records."
    if len(collection.machines) > 1:
        text += " Each run needs its own machine."
    if any(case.load_s is not None for run in runs for case in run.cases):
        text += " Input files are named without their folders."
    if any(row.searched for run in runs if not run.searches for row in run.rows):
        text += " Searched launch parameters need crosskernel tune to be run first."
    blocks: list[Block] = [
        Paragraph(text),
        Command("\n".join([*commands, f"crosskernel report {' '.join(folders)}{options}"])),
    ]
    if any(run.over is not None for run in runs):
        blocks = [Paragraph("To measure again, repeat the call of crosskernel.bench.")]
    if not selection.full:
        versions = dict.fromkeys(_run_facts(run)["Versions"] for run in runs)
        used = dict.fromkeys(version for text in versions for version in text.split(", "))
        blocks.append(Paragraph(f"{', '.join(used)}.", "note"))
        return Section("To measure again", blocks)
    first = _run_facts(runs[0])
    if len(runs) == 1:
        blocks.append(_facts(first))
    for number, run in enumerate(runs if runs[1:] else [], 1):
        facts = _run_facts(run)
        about = ", ".join(run.workloads)
        if number > 1 and machine_of(run) == machine_of(runs[0]) and facts.keys() == first.keys():
            facts = {topic: text for topic, text in facts.items() if text != first[topic]}
            about += "; otherwise as run 1"
        blocks.append(Section(f"Run {number}", [_facts(facts)], about))
    for run in selection.recorded.runs:
        facts_of: list[Block] = [Command(run.command), _facts(_run_facts(run))]
        blocks.append(Section("Recorded run", facts_of, ", ".join(run.workloads), folded=True))
    return Section("Machine and reproduction", blocks)


def _run_facts(run: Run) -> dict[str, str]:
    policy, machine = run.policy, run.machine
    versions = {"crosskernel": run.version} | machine.versions | run.backend_versions
    return {
        "Run": f"Started {run.started}; {'took' if run.complete else 'stopped unfinished after'} "
        + seconds(run.duration_s),
        "Settings": f"Size {policy.size}, seed {policy.seed}, up to "
        f"{counted(policy.threads, 'CPU thread')}, a budget of {policy.budget_s:g} s a call; "
        f"backends ran in {'one process' if policy.in_process else 'worker processes'}",
        "Sampling": f"{policy.min_rounds} to {policy.max_rounds} rounds, stopping once the interval"
        f" is no wider than {100 * policy.target_width:g}% of the median, or after "
        f"{policy.sampling_cap_s:g} s",
        **_processor("CPU", "core", machine.cpu),
        **(_processor("GPU", "multiprocessor", machine.gpu) if machine.gpu else {}),
        "System": machine.system,
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


def _facts(facts: dict[str, str]) -> Findings:
    return Findings([Finding(topic, text) for topic, text in facts.items()], quiet=True)


def _processor(kind: str, unit: str, part: Processor) -> dict[str, str]:
    traits = [
        f"through {part.api}" if part.api else counted(part.cores, unit),
        format_bytes(part.memory_bytes),
        f"{format_bytes(part.cache_bytes)} of last-level cache" if part.cache_bytes else "",
        f"{format_bytes(part.shared_bytes)} of shared memory a block" if part.shared_bytes else "",
        f"sm_{part.capability}" if part.capability else "",
        f"driver {part.driver}" if part.driver else "",
    ]
    facts = {kind: f"{part.name}: {', '.join(filter(None, traits))}"}
    if ceilings := part.ceilings:
        bus = {
            "upload": ceilings.upload_bytes_per_s,
            "download": ceilings.download_bytes_per_s,
            "staged upload": ceilings.staged_bytes_per_s,
        }
        rates = [
            f"Copy {rate(ceilings.copy_bytes_per_s, 'B')} (read plus written)",
            f"FMA {rate(ceilings.flops_per_s, 'FLOP')}",
            *(f"{t} FMA {rate(per_s, 'FLOP')}" for t, per_s in ceilings.typed_flops_per_s.items()),
            *(
                f"{t} on tensor cores {rate(per_s, 'FLOP')}"
                for t, per_s in ceilings.tensor_flops_per_s.items()
            ),
            *(f"{name} {rate(per_s, 'B')}" for name, per_s in bus.items() if per_s),
        ]
        method = f"; measured by {ceilings.method}" if ceilings.method else ""
        facts[f"{kind} ceilings"] = ", ".join(rates) + method
    return facts
