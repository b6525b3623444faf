"""Saving and opening records."""

from pathlib import Path

import msgspec

from .errors import InputError
from .files import replacing
from .record import FORMAT, Run

RECORD_NAME = "run.json"


class _Stamp(msgspec.Struct):
    format: int


def save_run(run: Run, folder: Path) -> None:
    with replacing(folder / RECORD_NAME) as draft:
        draft.write_bytes(msgspec.json.encode(run) + b"\n")


def load_run(path: Path) -> Run:
    """Open a `run.json`, or the folder that holds one."""
    if path.is_dir():
        path /= RECORD_NAME
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=_Stamp).format
        if found > FORMAT:
            raise InputError(
                f"{path}: record format {found} is newer than this version reads ({FORMAT}); "
                "upgrade crosskernel"
            )
        return msgspec.json.decode(data, type=Run)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a whole crosskernel record: {error}") from None
