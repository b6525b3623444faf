"""Where a new process starts: it imports a peer's libraries, notes its time, and becomes a worker.

The harness comes last, so that a library is neither charged for the harness's imports nor spared
those that both need.
"""

import os
from importlib import import_module

from ...system.clocks import busy_s

started_s = 0.0


def main(*libraries: str) -> None:
    global started_s
    replies = os.dup(1)
    os.dup2(2, 1)  # Standard output carries the worker's signals, and a library may print.
    for library in ("numpy", *libraries):
        import_module(library)
    started_s = busy_s()
    os.dup2(replies, 1)
    os.close(replies)
    from ..workers.worker import serve

    serve()
