"""What a sweep, a search, or streamed and distributed rows show."""

from dataclasses import replace

from ....record.schema import Run
from ...analysis.standings import all_standings
from ...analysis.studies.series import slices_of
from ...document import Chart, Findings, Section, Table
from .grid import grid_section
from .ranks import ranks_section
from .searches import search_sections
from .streams import stream_section
from .sweeps import sweep_section
from .threads import threads_section


def study_sections(run: Run) -> list[Section]:
    sections = search_sections(run)
    if run.sweep:
        describe = threads_section if run.sweep.over == "threads" else sweep_section
        slices = slices_of(run)
        if slices and slices[0].held and (grid := grid_section(slices)).blocks:
            sections.append(grid)
        for curves in slices:
            section = _saying_where(describe(curves), curves.where)
            findings, *rest = section.blocks
            assert isinstance(findings, Findings)
            first = [*curves.unreached(), *curves.gaps()]
            sections.append(replace(section, blocks=[Findings([*first, *findings.items]), *rest]))
    for standings in all_standings(run):
        sections += filter(None, (stream_section(standings), ranks_section(standings)))
    return sections


def _saying_where(section: Section, where: str) -> Section:
    """A slice's chart or table may be copied out alone, so each names its slice."""
    blocks = [
        replace(block, title=f"{block.title} ({where})")
        if where and isinstance(block, Chart | Table)
        else block
        for block in section.blocks
    ]
    return replace(section, blocks=blocks)
