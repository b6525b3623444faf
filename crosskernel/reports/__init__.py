"""Records in; a terminal summary, a CSV file and a self-contained HTML page out."""

from .page import write_html
from .recorded import Recorded
from .spreadsheet import write_csv
from .terminal import print_summary

__all__ = ["Recorded", "print_summary", "write_csv", "write_html"]
