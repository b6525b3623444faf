"""The published figures are the recorded ones."""

import re

import pytest
from msgspec.structs import replace
from report.records import MISLABELLED, cpu, gpu
from report.records import run as run_of
from report.swept import MODELS, size_sweep
from running import ROOT

from crosskernel.model.catalogue import find_workload
from crosskernel.record.statistics import beats
from crosskernel.report.spreadsheet import write_csv
from crosskernel.system.memory import format_bytes
from crosskernel.system.places import RECORDED
from tools import (
    advice_score,
    findings,
    gaps,
    headlines,
    other_card,
    publish,
    recorded,
    release_check,
    tables,
    targets,
)

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), RECORDED / "README.md"]
PAGES += [ROOT / "tools" / "README.md"]


@pytest.mark.parametrize("page", publish.PAGES, ids=lambda page: page.name)
def test_a_page_matches_the_records(page):
    text = page.read_text("utf-8")
    assert publish.published(text) == text, "run: python -m tools.publish"
    tampered = re.sub(r"(?s)(<!-- \w+ -->.*?)\d", r"\1?", text, count=1)
    assert publish.published(tampered) != tampered


def test_each_spreadsheet_matches_its_record(tmp_path):
    for name, run in recorded.every_run().items():
        write_csv(run, tmp_path / "results.csv")
        kept, fresh = (
            (at / "results.csv").read_text("utf-8") for at in (RECORDED / name, tmp_path)
        )
        assert kept.splitlines() == fresh.splitlines(), f"{name}: run python -m tools.publish"


def test_a_missed_target_is_called_missed(monkeypatch):
    goals = [
        {"case": "vecadd large", "measure": "copy", "best": 0.1, "each": each} for each in (0.1, 5)
    ]
    monkeypatch.setattr(targets, "settings", lambda: {"targets": goals})
    met, missed = targets.targets_table().splitlines()[2:]
    assert "| yes |" in met and "**no**: each" in missed


def test_every_wide_gap_has_a_cause_and_no_cause_outlives_its_gap():
    named = {(case, who) for case, causes in recorded.settings()["gaps"].items() for who in causes}
    named = {(case, who) for case, who in named if recorded.case_named(case)}
    in_kernels = {(gap.case, gap.backend) for gap in gaps.gaps() if gap.cause != "Launching"}
    assert in_kernels == named, "mend the kernel, or say what it lacks in tools/targets.toml"


@pytest.mark.parametrize(
    ("kernels", "cause"), [(1.9, "Launching"), (2.1, gaps.UNEXPLAINED), (None, gaps.UNEXPLAINED)]
)
def test_launching_is_blamed_only_where_the_kernels_keep_up(kernels, cause):
    assert gaps.Gap("vecadd large", "triton", 3, kernels).cause == cause


def test_the_scaling_model_does_not_divide_the_hosts_time():
    assert tables.spread_step_s(1.0, 0.2, 0, 1) == 1
    assert tables.spread_step_s(1.0, 0.2, 0, 4) == pytest.approx(0.85 + 6 * tables.HOP_S)


def test_the_records_open_and_are_small():
    assert all(run.complete for run in recorded.every_run().values())
    assert sum(path.stat().st_size for path in RECORDED.rglob("*") if path.is_file()) < 8e6


def test_a_crossover_is_published_as_the_input_from_which_a_row_wins(monkeypatch):
    run = size_sweep(MODELS)
    monkeypatch.setattr(findings, "studies", lambda: [run])
    totals = {(row.case, row.backend, row.variant): row.total for row in run.rows}
    won = [
        case.upload_bytes
        for case in run.cases
        if beats(totals[case.name, "cuda", "tuned"], totals[case.name, "numpy", "tuned"])
    ]
    line = findings.crossovers_table().splitlines()[2]
    assert line.split(" | ")[2] == f"from {format_bytes(min(won))}"


def test_a_repeat_that_disagrees_is_published_so(monkeypatch):
    first = run_of(gpu("cuda/tuned", 2, 1), gpu("triton/tuned", 8, 4), cpu("openmp/tuned", 50))
    second = run_of(gpu("cuda/tuned", 9, 1.5), gpu("triton/tuned", 8, 4), cpu("openmp/tuned", 99))
    runs = dict(zip(other_card.MAIN_JOBS, (first, second), strict=True))
    monkeypatch.setattr(other_card, "every_run", lambda: runs)
    assert (
        "2 GPU rows, libraries included, differ by at most 50.0% in compute" in other_card.repeat()
    )
    assert re.search("Of the 3 pairs .* reverse 1[.]$", other_card.repeat())


def test_a_release_needs_a_whole_baseline_and_every_row():
    workload = find_workload("vecadd")
    part = cpu("numpy/tuned", 5, fraction=0.5, workload="vecadd", case="large", source=None)
    assert list(release_check.faults_of(run_of(part), workload)) == [
        "the baseline of large is extrapolated"
    ]
    assert not list(release_check.faults_of(run_of(replace(part, fraction=1)), workload))
    (stale,) = release_check.faults_of(
        run_of(gpu("cuda/gone", 2, 1, source="vecadd/cuda_gone")), workload
    )
    assert stale == "stale: vecadd/cuda_gone"
    assert "vecadd/cuda_simple" in next(release_check.missing_rows(run_of(part), workload))


def test_a_release_needs_its_targets_measured_whole(monkeypatch):
    rows = (
        gpu("cuda/tuned", 2, 1),
        gpu("triton/simple", 2, 1),
        gpu("taichi/tuned", 2, 1, fraction=0.5),
    )
    target = {"case": "clusters photo", "measure": "step_ms", "best": 1}
    monkeypatch.setattr(recorded, "runs", lambda: {"clusters": run_of(*rows)})
    monkeypatch.setattr(targets, "settings", lambda: {"targets": [target]})
    assert list(targets.unmeasured()) == ["clusters photo: no step_ms measured whole for taichi"]
    assert targets.targets_table().endswith("| 0.0500 | 0.0500 | – |")


def test_the_advice_is_near_the_winner_nine_times_in_ten():
    if not (score := advice_score.scores().get(advice_score.NO_LIMIT)):
        pytest.skip("no size sweep is recorded")
    assert advice_score.hits(score.advice) >= 0.9 * len(score.advice)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_a_headline_shows_a_faster_library_that_fails_the_check(monkeypatch):
    rows = (
        gpu("cuda/tuned", 10, 1),
        cpu("openmp/tuned", 80, compile_cache="cold"),
        gpu("peer/right", 20, 8, second_input=True),
        gpu("peer/loose", 12, 2, check=MISLABELLED),
    )
    monkeypatch.setattr(recorded, "runs", lambda: {"clusters": run_of(*rows)})
    monkeypatch.setattr(headlines, "settings", lambda: {"headline_cases": ["clusters photo"]})
    assert headlines.headlines().endswith("| 8.00× right; 2.00× loose, which fails the check |")
