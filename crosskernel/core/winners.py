"""The launch parameters that `crosskernel tune` found best, kept for later runs.

Released files must stay readable. Add fields with defaults; any other change raises FORMAT and
needs a migration here.
"""

import contextlib
import hashlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from .errors import InputError
from .files import replacing
from .problem import Problem
from .store import decode

FORMAT = 1
_EXACT_EXTENT = 128  # Kernels are specialised on short extents, such as a point's dimensions.


class Key(msgspec.Struct, frozen=True, kw_only=True):
    """A winner serves only where all of these are the same."""

    source: str  # "kmeans/cuda_tuned".
    source_sha256: str  # Hashes with spaces between. It is stored under the first.
    device: str  # With a CPU's threads.
    shape_class: str


class Winner(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    key: Key
    tuning: dict[str, int]
    shape: str  # That it was measured on, in words.
    measured: str  # ISO 8601, UTC.


def shape_class(problem: Problem[Any]) -> str:
    """Every array's shape, with long extents rounded up to a power of two."""

    def rounded(extent: int) -> int:
        return extent if extent <= _EXACT_EXTENT else 1 << (extent - 1).bit_length()

    arrays: dict[str, Any] = {**problem.inputs, **problem.outputs}
    return " ".join(
        f"{name}[{','.join(str(rounded(extent)) for extent in array.shape)}]"
        for name, array in arrays.items()
    )


def save_winner(winner: Winner, folder: Path) -> None:
    winner = replace(winner, key=_by_each_hash(winner.key)[0])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(_path(winner.key, folder)) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(winner)) + b"\n")
    except OSError as error:
        raise InputError(f"cannot store tuning in {folder}: {error.strerror}") from None


def load_winner(key: Key, folder: Path) -> Winner | None:
    """A winner that was stored under the hash of its source's text is stored again under that of
    its code, so that from then on it outlasts a change of comments."""
    first, *older = _by_each_hash(key)
    if winner := _read(_path(first, folder)):
        return winner
    for old in older:
        if winner := _read(_path(old, folder)):
            with contextlib.suppress(InputError):  # A read-only folder still serves.
                save_winner(replace(winner, key=first), folder)
            return winner
    return None


def _by_each_hash(key: Key) -> list[Key]:
    return [replace(key, source_sha256=one) for one in key.source_sha256.split()]


def _read(path: Path) -> Winner | None:
    try:
        return decode(path, Winner, FORMAT, "tuning") if path.is_file() else None
    except InputError as error:
        raise InputError(f"{error}; or remove that file, or give --no-tuning") from None


def _path(key: Key, folder: Path) -> Path:
    """A file each, so that two searches at once cannot lose each other's results."""
    parts = (key.source, key.source_sha256, key.device, key.shape_class)
    digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
    return folder / f"{key.source.replace('/', '-')}-{digest}.json"
