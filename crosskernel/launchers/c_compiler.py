"""Building C source into a library with the system's compiler, once for each source and machine."""

import ctypes
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ..system.clocks import busy_s
from ..system.errors import Unavailable
from ..system.files import replacing

CACHE_VARIABLE = "CROSSKERNEL_C_CACHE"
# -ffast-math is left out: in a library, it can make the whole process flush subnormal numbers.
OPTIMISE = ("-O3", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast")
# For this processor. The first that the compiler takes is used: x86's, then Arm's.
_NATIVE = (("-march=native", "-mprefer-vector-width=512"), ("-mcpu=native",), ())
searches_s: list[float] = []  # The CPU time that each search for a compiler has taken.


class CompileError(RuntimeError):
    """Its message is the compiler's first error, and its note is all that the compiler said."""


@dataclass(frozen=True)
class CCompiler:
    command: tuple[str, ...]
    flags: tuple[str, ...]
    # What the compiler predefines under those flags: its version and the processor's features.
    predefined: str

    @property
    def version(self) -> dict[str, str]:
        for name, prefix, parts in (
            ("nvc", "__NVCOMPILER_", ("MAJOR__", "MINOR__")),
            ("clang", "__clang_", ("major__", "minor__", "patchlevel__")),
            ("gcc", "__GNUC_", ("_", "MINOR__", "PATCHLEVEL__")),
        ):
            found = [re.search(rf"{prefix}{part} (\d+)", self.predefined) for part in parts]
            if found[0]:
                return {name: ".".join(number[1] for number in found if number)}
        return {Path(self.command[0]).name: "unknown"}

    def load(self, source: str, options: Sequence[str] = ()) -> ctypes.CDLL:
        key = "\0".join([*self.command, *self.flags, *options, self.predefined, source])
        cache = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("crosskernel")
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        library = Path(cache, name + (".dll" if sys.platform == "win32" else ".so"))
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            with replacing(library) as draft, replacing(library.with_suffix(".c")) as text:
                text.write_text(source, encoding="utf-8")
                output = ("-shared", "-fPIC", str(text), "-o", str(draft))
                _run([*self.command, *output, *options, *self.flags, "-lm"])
        return ctypes.CDLL(str(library), winmode=0)  # On Windows, PATH has the compiler's runtime.


def find_c_compiler(
    commands: Iterable[str], flag_sets: Iterable[Sequence[str]], probe: str, remedy: str
) -> tuple[CCompiler, ctypes.CDLL]:
    """The first command, and the first of `flag_sets`, that builds `probe`; and that library.

    `CFLAGS` is added to the flags. Raises Unavailable, with the last cause, if none does.
    """
    began_s = busy_s()
    try:
        return _first_that_builds(list(commands), list(flag_sets), probe, remedy)
    finally:
        searches_s.append(busy_s() - began_s)


def _first_that_builds(
    commands: list[str], flag_sets: list[Sequence[str]], probe: str, remedy: str
) -> tuple[CCompiler, ctypes.CDLL]:
    cause = f"no C compiler was found ({', '.join(commands)})"
    own = shlex.split(os.environ.get("CFLAGS", ""))
    for text in commands:
        command = (text,) if shutil.which(text) else tuple(shlex.split(text))
        if not shutil.which(command[0]):
            continue
        for flags in flag_sets:
            try:
                compiler = _for_this_processor(command, (*flags, *own))
                return compiler, compiler.load(probe)
            except (CompileError, OSError) as error:
                cause = f"{Path(command[0]).name} cannot build it: {error}"
    raise Unavailable(cause, remedy)


def _for_this_processor(command: tuple[str, ...], flags: tuple[str, ...]) -> CCompiler:
    for native in _NATIVE:
        try:
            predefined = _run([*command, *native, *flags, "-dM", "-E", "-x", "c", os.devnull])
        except CompileError:
            if not native:
                raise
        else:
            break
    return CCompiler(command, (*native, *flags), predefined)


def _run(command: Sequence[str]) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        error = CompileError(next((line for line in lines if "error" in line), lines[0]))
        error.add_note(done.stderr)
        raise error
    return done.stdout
