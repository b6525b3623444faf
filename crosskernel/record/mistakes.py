"""The record of the same six mistakes in each model, which `python -m tools.mistakes` makes."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..system.files import replacing
from ..system.places import RECORDED
from .schema import Machine
from .store import decode

FORMAT = 1
RECORDED_MISTAKES = RECORDED / "mistakes.json"
MISTAKES = {
    "overrun": "overrun",
    "type": "wrong type",
    "shape": "wrong shape",
    "race": "race",
    "barrier": "missing barrier",
    "typo": "typo",
}
# Where the runs of one mistake differ, the outcome that comes first here stands for them.
Outcome = Literal[
    "wrong answer",  # With no message.
    "crash",  # The process died, and neither the model nor Python said why.
    "right answer",  # With no message.
    "warning",
    "run time",
    "compiler",
    "impossible",  # The model cannot express it.
    "not run",
]
UNNOTICED = ("wrong answer", "crash", "right answer")


class Observation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    outcome: Outcome
    message: str = ""  # What was printed or raised, a crash's signal, or why there was no run.
    runs: tuple[Outcome, ...] = ()
    checker: str = ""  # The message of the model's checker, if it caught what went unnoticed.


class ModelMistakes(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    colour: str
    device: Literal["gpu", "cpu"] | None  # None if it was only compiled.
    checker: str  # The debug mode or tool that was tried too, if any.
    mistakes: dict[str, Observation]
    edit_s: tuple[float, ...]  # From starting a process on an edited source until it ends.


class Study(Struct, frozen=True, kw_only=True):
    format: int
    date: str
    machine: Machine
    sha256: str  # Of the programs and their edits.
    models: tuple[ModelMistakes, ...]


def load_study(path: Path = RECORDED_MISTAKES) -> Study:
    return decode(path, Study, FORMAT, "record of mistakes")


def save_study(study: Study, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(study), indent=1) + b"\n")
