"""Run a program as Python would, and note in `raised.json` any exception that ends it.

    python watch.py PROGRAM [COMPILE_ONLY]

Nothing of crosskernel is imported, except to compile for a GPU that is not there.
"""

import json
import runpy
import sys
from pathlib import Path

RAISED = "raised.json"
CARD = "H100"


class CompileException(Exception):
    """Named as CuPy names NVRTC's refusal."""


def run(program: str) -> None:
    runpy.run_path(program, run_name="__main__")


def compile_cuda(program: str) -> None:
    from backends.cuda.compiler import compile_source
    from crosskernel.devices.gpu import CARDS

    try:
        compile_source(Path(program).with_suffix(".cu").read_text(), (), CARDS[CARD].capability)
    except RuntimeError as error:
        raise CompileException(error) from None


def compile_triton(program: str) -> None:
    from backends.triton.compiler import compile_instead_of_launching
    from crosskernel.devices.gpu import CARDS

    compile_instead_of_launching(CARDS[CARD])
    run(program)


if __name__ == "__main__":
    try:
        globals()[sys.argv[2] if len(sys.argv) > 2 else "run"](sys.argv[1])
    except Exception as error:
        classes = [kind.__name__ for kind in type(error).__mro__]
        Path(RAISED).write_text(json.dumps({"classes": classes, "text": str(error)}))
        sys.exit(1)
