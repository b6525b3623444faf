"""Write the recorded figures into the README and the results page.

    python -m tools.publish

It replaces what lies between `<!-- NAME -->` and `<!-- end -->`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from . import findings, gaps, tables, targets

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md")
_BLOCK = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PARTS: dict[str, Callable[[], str]] = {
    "headline": targets.headline_table,
    "targets": targets.targets_table,
    "gaps": gaps.gaps_table,
    "machines": tables.machines,
    "workloads": tables.workloads,
    "crossovers": findings.crossovers_table,
    "studies": findings.findings,
    "advice": findings.advice,
    "scaling": tables.scaling_model,
}


def published(text: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{_PARTS[block[2]]()}\n{block[3]}", text)


def main() -> None:
    for page in PAGES:
        page.write_text(published(page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
