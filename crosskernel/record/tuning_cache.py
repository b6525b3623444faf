"""The launch parameters that `crosskernel tune` found best, kept for later runs.

Released files must stay readable. Add fields with defaults; any other change raises FORMAT and
needs a migration here.
"""

import contextlib
import hashlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..system.errors import InputError
from ..system.files import replacing
from .store import decode

FORMAT = 1
_USUAL_DTYPE = "float32"  # Left out of a key's file and its name, as in files that had no type.


class Key(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored launch parameters are reused only where all of these are the same."""

    source: str  # "kmeans/cuda_tuned".
    source_sha256: str  # Of its code, without comments and layout.
    device: str  # Its name, and for a CPU the number of threads.
    shape_class: str
    dtype: str = _USUAL_DTYPE


class Winner(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    key: Key
    tuning: dict[str, int]
    shape: str  # That it was measured on, in words.
    measured: str  # ISO 8601, UTC.


def save_winner(winner: Winner, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(_path(winner.key, folder)) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(winner)) + b"\n")
    except OSError as error:
        raise InputError(f"cannot store tuning in {folder}: {error.strerror}") from None


def load_winner(key: Key, text_sha256: str, folder: Path) -> Winner | None:
    """The stored launch parameters for `key`, if there are any.

    Older files are keyed by the hash of the source's whole text. One that is found that way is
    saved again under the hash of its code, so that it survives a change of comments.
    """
    if winner := _read(_path(key, folder)):
        return winner
    if winner := _read(_path(replace(key, source_sha256=text_sha256), folder)):
        with contextlib.suppress(InputError):  # A read-only folder still serves.
            save_winner(replace(winner, key=key), folder)
    return winner


def _read(path: Path) -> Winner | None:
    try:
        return decode(path, Winner, FORMAT, "tuning") if path.is_file() else None
    except InputError as error:
        raise InputError(f"{error}; or remove that file, or give --no-tuning") from None


def _path(key: Key, folder: Path) -> Path:
    """A file each, so that two searches at once cannot lose each other's results."""
    parts = [key.source, key.source_sha256, key.device, key.shape_class]
    parts += [key.dtype] * (key.dtype != _USUAL_DTYPE)
    digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
    return folder / f"{key.source.replace('/', '-')}-{digest}.json"
