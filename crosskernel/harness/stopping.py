"""Ending early, on SIGTERM or for want of disk or memory, with one message and nothing left."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..system.errors import InputError, Unavailable
from ..system.memory import under_cap
from ..system.shortage import is_out_of_memory, shortage

TERMINATED = 128 + signal.SIGTERM  # The exit status, as a shell gives it.


class Terminated(KeyboardInterrupt):
    """SIGTERM unwinds as Ctrl-C does, past every `except Exception`."""


@contextmanager
def unwinding_on_sigterm() -> Iterator[list[Terminated]]:
    """Yields a list that gains the signal if it comes. A program's own handler is left alone."""
    received: list[Terminated] = []

    def unwind(*_: object) -> None:
        if not received:  # `timeout` sends two, and the second must not cut the clean-up short.
            received.append(Terminated("stopped by SIGTERM"))
            raise received[0]

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield received
        return
    signal.signal(signal.SIGTERM, unwind)
    try:
        yield received
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """The process ends once the block has cleaned up, whatever the block made of the signal."""
    with unwinding_on_sigterm() as received:
        try:
            yield
        finally:
            if received:
                print(f"crosskernel: {received[0]}", file=sys.stderr)
                sys.exit(TERMINATED)


def refusal_for(error: Exception) -> str | None:
    """The one message that `error` ends a command with. None for a bug, which keeps its trace."""
    if isinstance(error, InputError | Unavailable):
        return f"{error}{under_cap() if is_out_of_memory(error) else ''}"
    return shortage(error)
