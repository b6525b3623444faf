"""Asking for advice on made-up runs."""

from msgspec.structs import replace
from report import records
from report.swept import MODELS, size_sweep

from crosskernel.report.analysis.advice.answer import Evidence, Question, answer

RUN = size_sweep(MODELS)


def advice(rows, run=RUN, steps=None, portability=None, most_lines=None, here=RUN.machine):
    evidence = Evidence(run, "rodinia", None, run.cases, True, frozenset())
    return answer(evidence, Question(100 * rows, steps, portability, most_lines, here, "measure"))


def plain_run(workload, case, *rows, dtype="float32"):
    def moved(row):
        source = row.source and row.source.replace("clusters", workload)
        return replace(row, workload=workload, case=case, source=source, dtype=dtype)

    return records.run(*map(moved, rows), cases=[records.case(case, workload, dtype=dtype)])


def advice_on(*rows):
    return advice(32_000, plain_run("kmeans", "rodinia", *rows))
