"""Make six mistakes in each programming model, and record what catches them.

    python -m tools.mistakes [--output FILE]

Without a GPU, CUDA and Triton are only compiled, and Taichi runs on the CPU.
"""

import argparse
import sys
from pathlib import Path

from crosskernel.record.mistakes import RECORDED_MISTAKES, save_study

from .models import models
from .study import BrokenProgram, study


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.mistakes", description=__doc__)
    parser.add_argument("--output", type=Path, default=RECORDED_MISTAKES, metavar="FILE")
    path = parser.parse_args().output
    if path.is_dir() or not path.parent.is_dir():
        parser.error(f"--output must name a file in a folder that exists, not {path}")
    try:
        found = study(models())
    except BrokenProgram as error:
        sys.exit(f"Nothing was recorded: {error}".strip())
    save_study(found, path)
    for model in found.models:
        for mistake, seen in model.mistakes.items():
            checked = f"[{model.checker}: {seen.checker}]" if seen.checker else ""
            said = " ".join(filter(None, [seen.message, checked]))
            print(f"{model.title:7} {mistake:8} {seen.outcome:13} {said}".strip())
    print(f"Saved in {path}")


if __name__ == "__main__":
    main()
