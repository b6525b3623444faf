"""`crosskernel new`: a workload's folder that already runs, to be edited."""

import os
import re
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ..model.settings import require_known
from ..system.errors import InputError
from ..system.places import PACKAGE

TEMPLATES = PACKAGE / "templates"
PATTERNS = ("map", "stencil", "reduction")


def new(
    folder: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make, anywhere.")],
    pattern: Annotated[str, typer.Option(metavar="|".join(PATTERNS))] = "map",
) -> None:
    """Write a workload of your own, in five backends, ready to edit."""
    require_known("pattern", [pattern], PATTERNS)
    name = folder.resolve().name
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f'"{name}" cannot name a workload; use letters, digits, _ and -')
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is left as it is; choose another name")
    try:
        _write(folder, name, pattern)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    path = shlex.quote(str(folder) if folder.is_absolute() else f".{os.sep}{folder}")
    print(
        f"Wrote {folder}, a {pattern} in CUDA, Triton, Taichi, OpenMP and NumPy. Run it:\n\n"
        f"    crosskernel run {path}\n\n"
        "Then change the oracle in workload.py, and each backend's kernel to match. Delete the\n"
        "files of any backend that you do not want."
    )


def _write(folder: Path, name: str, pattern: str) -> None:
    """Write the files elsewhere first, so that a failure leaves no half-made workload."""
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    files = [*TEMPLATES.glob("*.py"), *(TEMPLATES / pattern).glob("*.*")]
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent) as draft:
        for file in files:
            text = file.read_text(encoding="utf-8")
            tester = f"test_{name.replace('-', '_')}"
            text = re.sub(r"\bNAME\b", name, text.replace("test_NAME", tester))
            Path(draft, file.name.replace("test_NAME", tester)).write_text(text, encoding="utf-8")
        folder.mkdir(exist_ok=True)
        for file in Path(draft).iterdir():
            file.rename(folder / file.name)
