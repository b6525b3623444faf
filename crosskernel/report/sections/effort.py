"""What each implementation cost to write, and its source."""

from collections.abc import Sequence
from dataclasses import replace

from ...record.schema import Run
from ..analysis.collection import Collection, grouped
from ..analysis.standings import Entry, Standings, has_intrinsics
from ..document import (
    Block,
    Cell,
    Column,
    Implementation,
    Line,
    Listing,
    Paragraph,
    Section,
    Sources,
    Table,
)
from ..wording import listed, seconds
from .cells import count_cell, intrinsics_note, joined, lines_cell

_LEVELS = {
    "simple": "simple code",
    "tuned": "tuned code",
    "rung": "other rungs",
    "function": "source",
    "common": "code that backends share",
}


def effort_section(cases: Sequence[Standings]) -> list[Section]:
    """The section on effort, for one workload in one run."""
    sources = _by_source(cases)
    if not sources:
        return []
    columns = [
        Column("Source", left=True),
        Column("Lines", "kernel + host", unit="lines"),
        Column("Tokens", "kernel + host", unit="tokens"),
        Column("Complexity", "cyclomatic"),
        Column("Compile", "cold", unit="s"),
        Column("Timed on"),
        Column("Hardware concepts (lines)", wraps=True),
    ]
    reused = {e.name: None for own in sources.values() for e in own if e.same_as_simple}
    note = joined(
        "These are proxies computed from source, not hours of work. Comments, docstrings, blank"
        " lines and transfer code are not counted. Compile time is the longest of any case that"
        " found the compiler's cache cold. A source is counted whole here; a case's results count"
        " only the files that it runs.",
        intrinsics_note(own[0] for own in sources.values()),
        f"The simple source also serves {listed(reused)}." if reused else "",
    )
    title = f"Size and hardware concepts of the sources of {cases[0].workload_title}"
    return [
        Section(
            f"{cases[0].workload_title}: effort",
            [Table("effort", title, columns, [*map(_line, sources.values())], note)],
        )
    ]


def _by_source(cases: Sequence[Standings]) -> dict[str, list[Entry]]:
    """The rows that ran each source, led by the one that it is named for."""
    entries = [_whole(entry, s.run) for s in cases for entry in s.entries if entry.effort]
    sources = grouped(entries, lambda entry: entry.row.source or "")
    return {key: sorted(own, key=lambda e: e.same_as_simple) for key, own in sources.items()}


def _whole(entry: Entry, run: Run) -> Entry:
    info = run.implementations[entry.row.source or ""]
    return replace(entry, effort=info.effort, intrinsics=has_intrinsics(run, info.files))


def _name(entry: Entry) -> str:
    return f"{entry.title} simple" if entry.same_as_simple else entry.name


def _line(entries: list[Entry]) -> Line:
    first, effort = entries[0], entries[0].effort
    assert effort is not None
    cold_s = max((e.compile_s or 0 for e in entries if e.row.compile_cache == "cold"), default=0)
    devices = sorted({(entry.row.device or "").upper() for entry in entries if entry.timed})
    concepts = [
        f"{name} ({sum(len(concept.lines) for concept in found)})"
        for name, found in grouped(effort.concepts, lambda concept: concept.name).items()
    ]
    tokens = effort.kernel_tokens, effort.host_tokens
    return Line(
        [
            Cell(_name(first), ", ".join(first.marks), colour=first.colour),
            lines_cell(first, f"{effort.kernel_sloc:,} + {effort.host_sloc:,}"),
            count_cell(sum(tokens), " + ".join(f"{count:,}" for count in tokens)),
            count_cell(effort.complexity),
            Cell(seconds(cold_s), value=cold_s) if cold_s else Cell(),
            ", ".join(devices),
            ", ".join(concepts) or "none found",
        ]
    )


def sources_section(collection: Collection) -> Section:
    blocks: list[Block] = []
    for name, cases in grouped(collection.cases, lambda s: s.case.workload).items():
        # Each version of a source once, however many runs hold it.
        versions: dict[tuple[str, str], tuple[Run, Entry]] = {}
        for standings in cases:
            for key, (entry, *_) in _by_source([standings]).items():
                sha256 = standings.run.implementations[key].sha256
                versions.setdefault((key, sha256), (standings.run, entry))
        keys = [key for key, _ in versions]
        common = _common(list(versions.values()))
        levels: dict[str, list[Implementation]] = {level: [] for level in _LEVELS}
        for (key, _), (run, entry) in versions.items():
            suffix = f", as in run {collection.number(run)}" if keys.count(key) > 1 else ""
            level: str = "simple" if entry.same_as_simple else entry.row.level
            level = "function" if entry.function else level
            levels[level].append(_implementation(run, key, entry, suffix, common))
        levels["common"] = [
            Implementation(file, "", "", [Listing(file, text, {})]) for file, text in common
        ]
        blocks += [
            Section(
                f"{cases[0].workload_title}: {_LEVELS[level]}",
                [Sources(items)],
                name=f"{name}-{level}",
                folded=True,
            )
            for level, items in levels.items()
            if items
        ]
    about = Paragraph(
        "Every file that each implementation needs, as it was measured. Marked lines show a"
        " hardware concept."
    )
    return Section("Sources", [about, *blocks] if blocks else [], appendix=True)


def _common(versions: list[tuple[Run, Entry]]) -> list[tuple[str, str]]:
    """Names and texts of the files that several backends use, and that show no concept."""
    backends: dict[tuple[str, str], set[str]] = {}
    marked = set()
    for run, entry in versions:
        info = run.implementations[entry.row.source or ""]
        marked |= {concept.file for concept in info.effort.concepts}
        for file in info.files:
            backends.setdefault((file, run.sources.get(file, "")), set()).add(entry.row.backend)
    return [file for file, users in backends.items() if len(users) > 1 and file[0] not in marked]


def _implementation(
    run: Run, key: str, entry: Entry, suffix: str, common: list[tuple[str, str]]
) -> Implementation:
    info = run.implementations[key]
    listings = [
        Listing(
            file,
            run.sources[file],
            {found.name: found.lines for found in info.effort.concepts if found.file == file},
        )
        for file in sorted(info.files, key=lambda file: not file.endswith(".cu"))  # Kernels first.
        if file in run.sources and (file, run.sources[file]) not in common
    ]
    title = f"{_name(entry)}{suffix}: {entry.sloc_words}"
    shared = [file for file in info.files if (file, run.sources.get(file)) in common]
    about = joined(
        info.about, f"Its count includes {listed(shared)}, shown apart." if shared else ""
    )
    return Implementation(title, about, entry.colour, listings)
