"""All that a workload or a backend of your own imports. These names are stable."""

from .backends.cuda import Kernels
from .backends.host import HostDevice, InPlace
from .backends.remedies import need
from .core.backend import Backend, Device, Hardware, Transfers
from .core.checks import close, exact, worst_of
from .core.errors import InputError, Unavailable
from .core.files import write_array
from .core.implementation import Peer
from .core.job import Job, blocks
from .core.problem import Arrays, Buffer, Case, Problem, Rows, Work, format_shape
from .core.record import Check
from .core.tables import TableParams, read_table
from .core.threads import parallel_for

__all__ = [
    "Arrays",
    "Backend",
    "Buffer",
    "Case",
    "Check",
    "Device",
    "Hardware",
    "HostDevice",
    "InPlace",
    "InputError",
    "Job",
    "Kernels",
    "Peer",
    "Problem",
    "Rows",
    "TableParams",
    "Transfers",
    "Unavailable",
    "Work",
    "blocks",
    "close",
    "exact",
    "format_shape",
    "need",
    "parallel_for",
    "read_table",
    "worst_of",
    "write_array",
]
