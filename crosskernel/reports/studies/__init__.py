"""What a sweep, a search, or streamed and distributed rows show."""

from ...core.record import Run
from ..document import Section


def study_sections(run: Run) -> list[Section]:
    return []
