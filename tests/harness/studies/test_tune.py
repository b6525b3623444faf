"""Searching launch parameters, and using what was stored."""

import json
import math
import shutil

import pytest
from running import PLANTED, assert_refused, crosskernel

from crosskernel.model.catalogue import find_workload
from crosskernel.model.problem import shape_class
from crosskernel.record.search import search
from crosskernel.record.store import load_run
from crosskernel.record.tuning_cache import Key, load_winner

SPACE = {"a": (4, 1, 2, 8, 16), "b": (4, 1, 2, 8, 16), "c": (4, 1, 2, 8, 16)}


def searching(cost, most):
    tried = []
    best = search(SPACE, lambda tuning: tried.append(tuning) or cost(**tuning), most)
    return best, tried


def test_a_search_starts_at_the_default_and_keeps_to_its_budget():
    best, tried = searching(lambda a, b, c: abs(a - 16) + abs(b - 1) + abs(c - 8), 40)
    assert tried[0] == {"a": 4, "b": 4, "c": 4} and best == {"a": 16, "b": 1, "c": 8}
    assert len({tuple(one.values()) for one in tried}) == len(tried) == 40


def test_a_small_space_is_covered_whole():
    best, tried = searching(lambda a, b, c: 0 if (a, b, c) == (1, 16, 2) else math.inf, 1000)
    assert len(tried) == 125 and best == {"a": 1, "b": 16, "c": 2}


def test_a_shape_class_is_exact_where_kernels_are_specialised():
    kmeans = find_workload("kmeans")

    def class_of(**settings):
        return shape_class(kmeans.make(kmeans.cases["rodinia"], "tiny", settings))

    assert class_of(rows=600) == class_of(rows=1000) != class_of(rows=1100)
    assert class_of(dimensions=33) != class_of(dimensions=34)


def test_tuning_of_format_1_opens(tmp_path):
    """The file's name and its text are as that format wrote them."""
    key = {"source": "a/b_c", "source_sha256": "00", "device": "d", "shape_class": "x[8]"}
    stored = {"format": 1, "key": key, "tuning": {"tile": 32}, "shape": "8", "measured": "2026"}
    (tmp_path / "a-b_c-ad090f7680ed5dc2.json").write_text(json.dumps(stored))
    assert load_winner(Key(**key), "00", tmp_path).tuning == {"tile": 32}


@pytest.fixture
def paced(tmp_path):
    return shutil.copytree(PLANTED.with_name("paced"), tmp_path / "paced")


def test_the_winner_is_checked_stored_and_used_until_the_source_changes(paced, tmp_path, home):
    folders = (tmp_path / f"out{number}" for number in range(9))

    def row_of(verb, *options):
        folder = next(folders)
        result = crosskernel(verb, paced, "--variant=knobs", f"--report-dir={folder}", *options)
        assert result.returncode == 0, result.stderr
        return load_run(folder).rows[0]

    assert row_of("tune").tuning == {"nap_ms": 10, "spoil": 0}
    (found,) = load_run(tmp_path / "out0").searches
    assert sorted(row.outcome for row in found.candidates) == ["ok"] * 2 + ["wrong"] * 4
    assert found.best.total.samples_s not in [
        r.total and r.total.samples_s for r in found.candidates
    ]
    later = row_of("run")
    assert later.searched and later.tuning["nap_ms"] == 10
    assert "crosskernel tune" in (tmp_path / "out1" / "report.html").read_text("utf-8")
    for options in (["--no-tuning"], ["--set=spoil=0"]):
        assert row_of("run", *options).tuning["nap_ms"] == 60
    (stored,) = (home / "tuning").iterdir()
    stored.write_text(stored.read_text().replace('"format": 1', '"format": 99'))
    assert_refused(
        crosskernel("run", paced, "--variant=knobs", cwd=tmp_path), "newer", "--no-tuning"
    )
    with (paced / "numpy_knobs.py").open("a") as file:
        file.write("EDITED = 1\n")
    assert not row_of("run").searched


def test_nothing_to_search_is_refused(paced, tmp_path):
    assert_refused(crosskernel("tune", paced, cwd=tmp_path), "TUNABLE")
