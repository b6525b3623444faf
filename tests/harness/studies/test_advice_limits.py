"""Advice under --max-lines: the rungs that a sweep lacks, and the CPU rows that are allowed."""

import pytest
from msgspec.structs import replace
from report import records
from report.advising import RUN, advice, plain_run
from report.swept import MODELS, SIZES, size_sweep

from crosskernel.harness.studies import advice_source
from crosskernel.harness.studies.advice_examples import find_examples
from crosskernel.report.analysis.advice.answer import Question, answer

# Its code has 90 lines, and the sweep's tuned CUDA 248.
RUNG = records.gpu("cuda/replicated", 13, 3)


def with_ladder(monkeypatch, most_lines, stale=(), gpu=RUN.machine.gpu):
    plain = plain_run("kmeans", "rodinia", RUNG, records.gpu("cuda/tuned", 11, 1))
    plain = replace(plain, machine=replace(plain.machine, gpu=gpu))
    plain.implementations["kmeans/cuda_tuned"] = RUN.implementations["kmeans/cuda_tuned"]
    monkeypatch.setattr(advice_source, "stale_sources", lambda run, _: set(stale))
    sources, examples = (
        advice_source.Sources([], [RUN, plain], ""),
        find_examples("kmeans", None, None),
    )
    evidence = sources.evidence(examples, RUN.machine, False, False)[1]
    assert evidence.run is RUN
    return answer(evidence, Question(None, None, None, most_lines, RUN.machine, "measure"))


def test_a_rung_stands_in_where_tuned_code_is_too_long(monkeypatch):
    found, (transfers_ms, compute_ms) = (
        with_ladder(monkeypatch, 100),
        MODELS["cuda/tuned"](SIZES[-1]),
    )
    assert found["choice"]["name"] == "CUDA replicated"
    assert 1000 * found["choice"]["total_s"] == pytest.approx(transfers_ms + 3 * compute_ms)
    assert any(note.startswith("The sweep lacks CUDA replicated.") for note in found["notes"])


@pytest.mark.parametrize(
    ("most_lines", "how"),
    [
        (None, {}),
        (300, {}),
        (80, {}),
        (100, {"stale": ["kmeans/cuda_replicated"]}),
        (100, {"gpu": replace(RUN.machine.gpu, name="Another GPU")}),
    ],
)
def test_a_rung_that_is_not_needed_or_not_comparable_is_left_out(monkeypatch, most_lines, how):
    found = with_ladder(monkeypatch, most_lines, **how)
    assert "CUDA replicated" not in [row["name"] for row in found["ranking"]]


def test_a_cpu_row_that_is_too_long_is_called_so_and_cannot_win_with_plain_copies():
    models = {"taichi/simple": lambda n: (1, 1), "numpy/tuned": lambda n: 4}
    run = size_sweep(models | {"numpy/simple": lambda n: 50})
    run.rows[:] = [
        replace(row, total_native=records.timing(8)) if row.device == "gpu" else row
        for row in run.rows
    ]
    free, limited = (advice(SIZES[-1], run, most_lines=most)["summary"] for most in (None, 40))
    assert "with plain copies, the CPU wins" in free and "outside your limits" not in free
    assert "on the CPU, which is outside your limits" in limited and "plain" not in limited
