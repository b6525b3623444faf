"""The programs and their edits, as `models.toml` gives them."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

HERE = Path(__file__).parent
Edits = tuple[tuple[str, str], ...]


class Checker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A debug mode or a standard tool, which is off by default."""

    name: str
    command: tuple[str, ...] = ()  # Goes before `python`.
    edits: Edits = ()
    environment: dict[str, str] = {}


class WithoutGpu(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    edits: Edits = ()
    compile_only: str = ""  # A function in `watch.py`. With none, the program runs on the CPU.


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    packages: tuple[str, ...]  # Whose versions are recorded.
    mistakes: dict[str, Edits]
    impossible: dict[str, str] = {}  # Mistakes that it cannot express, and why.
    compile_error: str = ""  # The class of exception that its compiler's refusal arrives as.
    without_gpu: WithoutGpu | None = None  # None for a model that never uses a GPU.
    checker: Checker | None = None


class _File(msgspec.Struct, forbid_unknown_fields=True):
    everywhere: dict[str, Edits]
    models: dict[str, Model]


@cache
def models() -> dict[str, Model]:
    found = msgspec.toml.decode((HERE / "models.toml").read_bytes(), type=_File)
    return {
        name: replace(model, mistakes=found.everywhere | model.mistakes)
        for name, model in found.models.items()
    }


def sources(model: str, edits: Iterable[tuple[str, str]] = ()) -> dict[str, str]:
    """A model's program after some edits, by the names of its files."""
    files = {p.name: p.read_text("utf-8") for p in (HERE / "programs").glob(f"with_{model}.*")}
    for old, new in edits:
        if (count := sum(text.count(old) for text in files.values())) != 1:
            raise ValueError(f"an edit of {model}'s program finds {old!r} {count} times, not once")
        files = {name: text.replace(old, new) for name, text in files.items()}
    return files


def sources_sha256() -> str:
    """Over all that decides an outcome: the programs, their edits, and how they are watched."""
    paths = [HERE / name for name in ("models.toml", "trial.py", "watch.py")]
    paths += sorted((HERE / "programs").glob("with_*"))
    return hashlib.sha256("\0".join(p.read_text("utf-8") for p in paths).encode()).hexdigest()
