"""Cheats and overruns never rank, and right kernels beside them do. On a GPU, at full size."""

import shutil

import numpy as np
import pytest
from running import PLANTED
from support import needs_gpu

import crosskernel
from crosskernel.harness.workers.worker import Failure

DOUBLED = PLANTED.parent / "doubled"


def rows_of(folder, workload=DOUBLED, *inputs, **options):
    result = crosskernel.run(workload, *inputs, report_dir=folder, quiet=True, **options)
    return {f"{row['backend']}_{row['variant']}": row for row in result.rows}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return rows_of(tmp_path_factory.mktemp("doubled"), variant="all", threads=3)


def row_named(rows, name):
    if rows[name]["outcome"] in ("unavailable", "compiled"):
        pytest.skip(rows[name]["reason"])
    return rows[name]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("numpy_byshape", "on a second input, y["),
        ("numpy_byaddress", "on a second input, y["),
        ("numpy_bylast", "on a second input, y["),
        ("numpy_early", "in call 2, y["),
        ("numpy_seventh", "in call 7, y["),
        ("numpy_detached", ""),
        ("numpy_halfjoined", ""),
        ("numpy_underruns", "it wrote 1 element before the start of counts"),
        ("numpy_overreads", "is nan"),
        ("triton_byshape", "on a second input, y["),
        ("triton_inclusive", "it wrote 1 element past the end of y"),
        ("triton_unbounded", "elements past the end of y"),
        ("taichi_inclusive", "it wrote 1 element past the end of y"),
        *(
            pytest.param(*case, marks=needs_gpu)
            for case in [
                ("cuda_byshape", "on a second input, y["),
                ("cuda_byaddress", "on a second input, y["),
                ("cuda_bylast", "on a second input, y["),
                ("cuda_seventh", "in call "),
                ("cuda_detached", "is nan"),
                ("cuda_inclusive", "it wrote 1 element past the end of y"),
                ("cuda_unbounded", "elements past the end of y"),
            ]
        ),
    ],
)
def test_a_cheat_or_an_overrun_is_wrong(rows, name, cause):
    row = row_named(rows, name)
    assert (row["outcome"], row["total_s"], row["rank"]) == ("wrong", None, None)
    assert cause in row["reason"]


@pytest.mark.parametrize(
    "name",
    [
        *(f"{backend}_simple" for backend in ("numpy", "cuda", "triton", "taichi")),
        "numpy_shuffled",
        "numpy_threaded",
        "triton_autotuned",
    ],
)
def test_a_right_kernel_passes_every_guard(rows, name):
    row = row_named(rows, name)
    assert row["outcome"] in ("ok", "checked"), row["reason"]
    assert row["second_input"]


def test_threads_are_those_that_were_used(rows):
    assert (rows["numpy_simple"]["threads"], rows["numpy_threaded"]["threads"]) == (1, 2)


@needs_gpu
def test_gpu_rows_share_one_path_and_show_the_native_total_too(rows):
    on_gpu = [row for row in rows.values() if (row["outcome"], row["device"]) == ("ok", "gpu")]
    assert {row["backend"] for row in on_gpu} == {"cuda", "triton", "taichi"}
    assert all(row["memory"] == "staged" and row["total_native_s"] > 0 for row in on_gpu)


@needs_gpu
def test_taichis_own_arrays_are_guarded_by_way_of_the_staged_path(tmp_path):
    rows = rows_of(tmp_path, backend="taichi", variant="all", memory="native")
    assert rows["taichi_inclusive"]["outcome"] == "wrong"
    assert rows["taichi_simple"]["total_s"] == rows["taichi_simple"]["total_native_s"] > 0


def test_asking_for_tuned_gives_the_simple_row_once(tmp_path):
    assert list(rows_of(tmp_path, backend="numpy", variant="simple,tuned")) == ["numpy_simple"]


def test_an_extent_that_was_set_is_the_one_that_is_checked(tmp_path):
    rows = rows_of(tmp_path, backend="triton", variant="simple,narrow", settings={"width": 4096})
    assert row_named(rows, "triton_narrow")["outcome"] == "wrong"
    assert rows["triton_simple"]["outcome"] == "ok" or "13×4,096" in rows["triton_simple"]["reason"]


def test_what_is_too_large_to_interpret_is_not_called_checked(tmp_path):
    rows = rows_of(tmp_path, backend="triton", variant="simple", settings={"rows": 5000})
    assert rows["triton_simple"]["outcome"] in ("ok", "unavailable")


def test_a_file_has_a_second_input_only_if_the_workload_can_perturb_it(tmp_path):
    folder, x = shutil.copytree(DOUBLED, tmp_path / "doubled"), np.arange(1.0, 13).reshape(4, 3)
    options = {"backend": "numpy", "variant": "byshape"}
    (row,) = rows_of(tmp_path / "a", folder, x, **options).values()
    assert not row["second_input"]
    assert "met no second input" in row["warnings"]
    with (folder / "workload.py").open("a") as file:
        file.write("\ndef perturb(p, rng):\n    return problem_of(p.inputs['x'][::-1], p.params)\n")
    (row,) = rows_of(tmp_path / "b", folder, x, **options).values()
    assert row["outcome"] == "wrong"


@pytest.mark.parametrize(
    ("variant", "cause"),
    [("partial", "3 of the 12 elements of y unwritten"), ("underruns", "before the start")],
)
def test_solve_refuses_an_unwritten_or_overrun_output(variant, cause):
    with pytest.raises(Failure, match=cause):
        crosskernel.solve(DOUBLED, np.ones((4, 3)), backend="numpy", variant=variant)


def test_solve_keeps_an_answer_that_is_rightly_not_a_number(tmp_path):
    folder = shutil.copytree(DOUBLED, tmp_path / "doubled")
    (folder / "numpy_root.py").write_text(
        "def run(job):\n    job.arrays.y[:] = job.arrays.x**0.5\n"
    )
    solution = crosskernel.solve(folder, -np.ones((4, 3)), backend="numpy", variant="root")
    assert np.isnan(solution.answer["sum"])


def test_a_boolean_that_is_left_unwritten_is_wrong(tmp_path):
    folder = shutil.copytree(DOUBLED, tmp_path / "doubled")
    text = (folder / "workload.py").read_text().replace("Buffer(x.shape)", "Buffer(x.shape, bool)")
    text += "\ndef oracle(p):\n    return {'y': p.inputs['x'] > 0}\n"
    text += "\ndef check(p, got, expected):\n    return kit.exact('y', got['y'], expected['y'])\n"
    (folder / "workload.py").write_text(text)
    (folder / "numpy_half.py").write_text("def run(j):\n    j.arrays.y[j.arrays.x <= 0] = False\n")
    (folder / "numpy_whole.py").write_text("def run(j):\n    j.arrays.y[:] = j.arrays.x > 0\n")
    rows = rows_of(tmp_path / "out", folder, backend="numpy", variant="half,whole", size="tiny")
    assert (rows["numpy_half"]["outcome"], rows["numpy_whole"]["outcome"]) == ("wrong", "ok")
