"""What a sweep, a search, or streamed and distributed rows show."""

from ...core.record import Run
from ..document import Section
from .searches import search_sections
from .series import curves_of
from .sweeps import sweep_section
from .threads import threads_section


def study_sections(run: Run) -> list[Section]:
    sections = search_sections(run)
    if run.sweep:
        describe = threads_section if run.sweep.over == "threads" else sweep_section
        sections.append(describe(curves_of(run)))
    return sections
