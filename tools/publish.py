"""Write the recorded figures into the README, the results page and the tools' page.

    python -m tools.publish

It replaces what lies between `<!-- NAME -->` and `<!-- end -->`, and each record's results.csv,
whose ranks and ties follow today's rules.
"""

import re
from collections.abc import Callable
from pathlib import Path

from crosskernel.harness.folders import CSV_NAME
from crosskernel.report.spreadsheet import write_csv
from crosskernel.system.places import RECORDED

from . import (
    advice_score,
    elsewhere,
    findings,
    gaps,
    headlines,
    other_card,
    recorded,
    since_2008,
    tables,
    targets,
)

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md", ROOT / "tools" / "README.md")
_BLOCK = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PARTS: dict[str, Callable[[], str]] = {
    "headlines": headlines.headlines,
    "cases": headlines.every_case,
    "since2008": since_2008.since_2008,
    "targets": targets.targets_table,
    "elsewhere": elsewhere.elsewhere,
    "gaps": gaps.gaps_table,
    "machines": tables.machines,
    "workloads": tables.workloads,
    "cards": other_card.cards_table,
    "repeat": other_card.repeat,
    "crossovers": findings.crossovers_table,
    "studies": findings.findings,
    "advice": advice_score.advice,
    "scaling": tables.scaling_model,
}


def published(text: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}{_PARTS[block[2]]()}\n{block[3]}", text)


def main() -> None:
    for page in PAGES:
        page.write_text(published(page.read_text(encoding="utf-8")), encoding="utf-8")
    for name, run in recorded.every_run().items():
        write_csv(run, RECORDED / name / CSV_NAME)


if __name__ == "__main__":
    main()
