"""Tables of numbers, read from text, arrays and pictures as people save them."""

from .formats import read_stacked, read_table
from .table import Table, TableParams

__all__ = ["Table", "TableParams", "read_stacked", "read_table"]
