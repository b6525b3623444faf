"""Records in; a terminal summary, CSV, and reports in HTML, Markdown and LaTeX out.

Each name is imported when it is first used, since matplotlib alone takes about a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.recorded import Recorded
    from .page import write_html, write_report
    from .spreadsheet import write_csv
    from .terminal import print_summary

__all__ = ["Recorded", "print_summary", "write_csv", "write_html", "write_report"]

_MODULES = {
    "Recorded": "analysis.recorded",
    "print_summary": "terminal",
    "write_csv": "spreadsheet",
    "write_html": "page",
    "write_report": "page",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
