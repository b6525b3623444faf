"""What a sweep, a search, or streamed and distributed rows show."""

from ...core.record import Run
from ..document import Section
from ..standings import all_standings
from .ranks import ranks_section
from .searches import search_sections
from .series import curves_of
from .streams import stream_section
from .sweeps import sweep_section
from .threads import threads_section


def study_sections(run: Run) -> list[Section]:
    sections = search_sections(run)
    if run.sweep:
        describe = threads_section if run.sweep.over == "threads" else sweep_section
        sections.append(describe(curves_of(run)))
    for standings in all_standings(run):
        sections += filter(None, (stream_section(standings), ranks_section(standings)))
    return sections
