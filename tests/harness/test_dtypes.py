"""A workload with several types: choosing one, and the half types in every backend."""

import shutil

import pytest
from running import PLANTED, assert_refused, crosskernel, csv_rows

from crosskernel.harness.options import make_options
from crosskernel.harness.planning.plan import plan
from crosskernel.model.loader import load_workload
from crosskernel.system.errors import InputError

TYPED = PLANTED.with_name("typed")


@pytest.mark.parametrize(
    ("chosen", "names"),
    [
        ([], ["single", "half"]),
        (["float16"], ["single-float16", "half"]),
        (["float32"], ["single", "half-float32"]),
    ],
)
def test_a_case_is_named_for_any_type_but_its_own(chosen, names):
    options = make_options(backend=["numpy"], case=["all"], dtype=chosen)
    assert [row.case_name for row in plan(load_workload(TYPED), options)] == names


def test_a_case_has_its_own_type_in_the_record(tmp_path):
    options = ("--backend=numpy", "--case=all", "--check-only", "--in-process")
    crosskernel("run", TYPED, *options, f"--report-dir={tmp_path}")
    found = [(row["case"], row["dtype"], row["outcome"]) for row in csv_rows(tmp_path)]
    assert found == [("single", "float32", "checked"), ("half", "float16", "checked")]
    assert "In a type of its own (float16)" in crosskernel("list", TYPED).stdout
    assert_refused(crosskernel("run", TYPED, "--dtype=float64"), "float32, float16, bfloat16")


@pytest.mark.gpu
def test_the_half_types_reach_every_backend(tmp_path):
    options = ("--case=half", "--dtype=float16,bfloat16", "--check-only")
    result = crosskernel("run", TYPED, *options, f"--report-dir={tmp_path}")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = csv_rows(tmp_path)
    assert len(rows) == 10
    lacking = {(r["backend"], r["dtype"]) for r in rows if r["reason"].endswith("bfloat16")}
    assert lacking == {("numpy", "bfloat16"), ("taichi", "bfloat16")}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dtype=np.float16", "dtype=np.int8", 'the case "half" has the type int8; list that'),
        ('"bfloat16")', '"bf16")', "does not list types"),
    ],
)
def test_a_type_that_is_unlisted_or_misspelt_is_refused(tmp_path, old, new, cause):
    definition = shutil.copytree(TYPED, tmp_path / "typed") / "workload.py"
    definition.write_text(definition.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        load_workload(definition.parent)
