"""Vector addition: every implementation, the check, and users' files."""

import subprocess
import sys
from fractions import Fraction
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from perturbing import assert_perturbs
from support import on_every_implementation

from crosskernel.io.pictures import write_image
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

VECADD = find_workload("vecadd")
LARGEST = float(np.finfo(np.float32).max)
everywhere = on_every_implementation("vecadd")


def random_problem(count):
    return VECADD.make(VECADD.cases["large"], "tiny", {"count": count})


def read(folder, a, b, dtype="float32", **settings):
    for name, values in (("a", a), ("b", b)):
        np.save(folder / f"{name}.npy", np.asarray(values))
    return VECADD.read([folder / "a.npy", folder / "b.npy"], settings, dtype)


def added_text(folder, a, b):
    for name, text in (("a", a), ("b", b)):
        (folder / f"{name}.csv").write_text(text)
    problem = VECADD.read([folder / "a.csv", folder / "b.csv"], {})
    VECADD.write(problem, VECADD.oracle(problem), folder / "c.csv")
    return problem, (folder / "c.csv").read_text()


def written(problem, outputs, path):
    VECADD.write(problem, outputs, path)
    return np.load(path)


def assert_same_bits(got, expected):
    assert_array_equal(got.view(np.uint32), expected.view(np.uint32), strict=True)


def assert_adds(compute, implementation, problem, **options):
    c = compute(VECADD, implementation, problem, **options)["c"]
    assert_same_bits(c, problem.inputs["a"] + problem.inputs["b"])


@everywhere
@settings(max_examples=10)
@given(count=st.integers(1, 10_000))
@example(count=1)
@example(count=3)
@example(count=1_023)
@example(count=1_024)
@example(count=1_025)
@example(count=8_191)
def test_any_length(compute, implementation, count):
    assert_adds(compute, implementation, random_problem(count))


@everywhere
def test_every_tuning(compute, implementation):
    problem = random_problem(40_961)
    for key, values in implementation.tunable.items():
        for value in values:
            assert_adds(compute, implementation, problem, tuning={key: value})


@everywhere
@pytest.mark.parametrize("memory", ["native", "staged", "pinned"])
def test_every_transfer_path(compute, implementation, memory):
    assert_adds(compute, implementation, random_problem(300_007), memory=memory)


def small_numbers():
    """Zeros, subnormals and numbers up to 2^-95, of both signs, paired at random and to cancel."""
    rng = np.random.default_rng(0)
    bits = rng.integers(32 << 23, size=(2, 8_000), dtype=np.uint32)
    bits[:, :2_000] >>= rng.integers(32, size=(2, 2_000), dtype=np.uint32)
    bits[0, 2_000:4_000] >>= 5
    bits[1, 4_000:6_000] = bits[0, 4_000:6_000] ^ rng.integers(16, size=2_000, dtype=np.uint32)
    # A power of two is the number that a subnormal addend moves most easily.
    bits[0, -32:], bits[1, -32:] = np.arange(32) << 23, (1 << 23) - 1
    signs = rng.integers(2, size=bits.shape, dtype=np.uint32) << 31
    signs[0, -32:], signs[1, -32:] = 0, 1 << 31
    return (bits | signs).view(np.float32)


@everywhere
def test_subnormal_operands_and_sums_are_exact(compute, implementation, tmp_path):
    a, b = small_numbers()
    problem = read(tmp_path, a, b)
    outputs = compute(VECADD, implementation, problem)
    assert np.count_nonzero(((a + b) != 0) & (abs(a + b) < 2.0**-126)) > 1_000
    assert_same_bits(written(problem, outputs, tmp_path / "c.npy"), a + b)
    total = VECADD.answer(problem, outputs)["sum"]
    assert total == pytest.approx(float(sum(map(Fraction, (a + b).tolist()))), rel=1e-12, abs=0)


def test_subnormals_survive_in_a_process_that_has_started_taichi(tmp_path):
    if find_spec("taichi") is None:
        pytest.skip("Taichi is not installed")
    a, b = small_numbers()
    read(tmp_path, a, b)
    script = (
        "import sys; from pathlib import Path\n"
        "from crosskernel.model.backend_catalogue import find_backends\n"
        "from crosskernel.model.catalogue import find_workload\n"
        "find_backends()['taichi'].open(1)\n"
        "vecadd, (a, b, c) = find_workload('vecadd'), map(Path, sys.argv[1:])\n"
        "problem = vecadd.read([a, b], {})\n"
        "vecadd.write(problem, vecadd.oracle(problem), c)\n"
    )
    files = [tmp_path / f"{name}.npy" for name in "abc"]
    subprocess.run([sys.executable, "-c", script, *files], check=True)
    assert_same_bits(np.load(files[2]), a + b)


@everywhere
def test_ties_zeros_and_the_largest_numbers(compute, implementation, tmp_path):
    a, b, expected = np.float32(
        [
            (2**24, 1, 2**24),
            (2**24 + 2, 1, 2**24 + 4),
            (-0.0, -0.0, -0.0),
            (-0.0, 0.0, 0.0),
            (LARGEST, -LARGEST, 0.0),
            (LARGEST, 2.0**102, LARGEST),
            (LARGEST / 2, LARGEST / 2, LARGEST),
        ]
    ).T
    problem = read(tmp_path, a, b)
    outputs = compute(VECADD, implementation, problem)
    assert_same_bits(outputs["c"], expected)
    assert VECADD.answer(problem, outputs) == {"count": 7, "sum": 2 * LARGEST}


def test_the_peer_agrees(compute):
    (peer,) = VECADD.peers()
    assert_adds(compute, peer, random_problem(1_025))


BUGS = {
    "zeros": lambda a, b: np.zeros_like(a),
    "nothing written": lambda a, b: np.full_like(a, np.nan),
    "last element skipped": lambda a, b: np.append((a + b)[:-1], np.float32("nan")),
    "one element short": lambda a, b: (a + b)[:-1],
    "b ignored": lambda a, b: a,
    "added twice": lambda a, b: a + b + b,
    "one last digit": lambda a, b: np.append((a + b)[:-1], np.nextafter((a + b)[-1], np.inf)),
    "half precision": lambda a, b: (a + b).astype(np.float16).astype(np.float32),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_check_catches(bug):
    problem = random_problem(1_025)
    a, b, expected = *problem.inputs.values(), VECADD.oracle(problem)
    assert VECADD.check(problem, {"c": a + b}, expected).passed
    assert not VECADD.check(problem, {"c": BUGS[bug](a, b)}, expected).passed


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([1, 2, 3], [1, 2], r"different lengths: \S*a.npy holds 3 values.*b.npy holds 2 values"),
        ([1, 2, 3], [1], "different lengths"),
        (np.ones((2, 3)), np.ones((3, 2)), r"different shapes.*\(2×3\).*\(3×2\)"),
        ([1, 2, 3], [[1, 2, 3]], "different shapes"),
        ([1, 3e38], [1, 2e38], r"row 2, column 1.*3e\+38 \+ 2e\+38 overflows float32"),
        ([[0, -LARGEST]], [[0, -(2.0**103)]], "row 1, column 2.*overflows"),
        ([1, np.nan], [1, 2], "a.npy row 2.*not a finite number"),
    ],
)
def test_what_cannot_be_added_is_refused(tmp_path, a, b, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, a, b)


def test_dropping_rows_is_refused_since_it_would_pair_the_wrong_ones(tmp_path):
    with pytest.raises(InputError, match="would shift it"):
        read(tmp_path, [np.nan, 1, 2], [1, 2, np.nan], missing="drop")


@pytest.mark.parametrize("count", [1, 3])
def test_it_takes_two_files(tmp_path, count):
    with pytest.raises(InputError, match=f"two files, and was given {count}"):
        VECADD.read([tmp_path / "a.npy"] * count, {})


def test_pictures_of_equal_area_need_equal_sides(tmp_path):
    write_image(tmp_path / "a.png", np.ones((2, 3)))
    write_image(tmp_path / "b.png", np.ones((3, 2)))
    with pytest.raises(InputError, match=r"different shapes.*2×3 pixels.*3×2 pixels"):
        VECADD.read([tmp_path / "a.png", tmp_path / "b.png"], {})


def test_too_many_elements_are_refused_before_allocating():
    with pytest.raises(InputError, match=r"too large|memory"):
        random_problem(46_341**2)


@pytest.mark.parametrize(
    "spoil",
    [np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.astype(float)],
    ids=["fortran", "big-endian", "float64"],
)
def test_layout_and_type_do_not_matter(tmp_path, spoil):
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    problem = read(tmp_path, spoil(a), 10 * a)
    c = written(problem, VECADD.oracle(problem), tmp_path / "c.npy")
    assert_same_bits(c, 11 * a)


def test_long_numbers_keep_their_digits(tmp_path):
    _, sums = added_text(tmp_path, "20240101,987654321\n3,9007199254740993\n", "0,1\n4,2\n")
    assert sums == "20240101,987654322\n7,9007199254740995\n"
    times = [1_700_000_000.25 + 61 * step for step in range(600)]
    _, sums = added_text(tmp_path, "".join(f"{t}\n" for t in times), "0.5\n" * 600)
    assert list(map(float, sums.split())) == [t + 0.5 for t in times]


def test_a_sum_too_large_for_the_files_own_type_gets_a_wider_one(tmp_path):
    problem = read(tmp_path, np.uint8([200, 1]), np.uint8([100, 1]), dtype=None)
    assert VECADD.oracle(problem)["c"].tolist() == [300, 2]


def test_columns_in_another_order_are_matched_by_name(tmp_path):
    problem, sums = added_text(tmp_path, "a,b\n1,10\n5,20\n", "B,a\n300,4\n500,2\n")
    assert sums == "5,310\n7,520\n"
    assert "matched by name" in problem.notes[-1]
    with pytest.raises(InputError, match="match neither by name nor by place"):
        added_text(tmp_path, "a,b\n1,10\n5,20\n", "b,c\n300,4\n500,2\n")


def test_text_in_and_out(tmp_path):
    (tmp_path / "a.csv").write_text("name,x,y\np,1,0.5\nq,-3,1e-45\n")
    (tmp_path / "b.txt").write_text("10 0.25\n30 1e-45\n")
    problem = VECADD.read([tmp_path / "a.csv", tmp_path / "b.txt"], {})
    outputs = VECADD.oracle(problem)
    assert VECADD.answer(problem, outputs) == {"count": 4, "sum": 38.75}
    assert "name" in problem.notes[0]
    VECADD.write(problem, outputs, tmp_path / "c.csv")
    assert (tmp_path / "c.csv").read_text() == "11.0,0.75\n27.0,2e-45\n"
    with pytest.raises(InputError, match=r"\.npy or \.csv"):
        VECADD.write(problem, outputs, tmp_path / "c.xlsx")


@pytest.mark.parametrize(("fraction", "count"), [(0.75, 3 * 2**21), (1e-9, 16 * 262_144)])
def test_shrinking_keeps_that_share_of_the_work_but_fills_sixteen_threads(fraction, count):
    work = VECADD.work(VECADD.shrink(random_problem(2**23), fraction))
    assert (work.bytes_per_step, work.flops_per_step, work.steps) == (12 * count, count, 1)


def test_a_second_input_has_another_answer(tmp_path):
    assert_perturbs(VECADD, read(tmp_path, [0.0, 1e-45], [0.0, 0.0]), VECADD.oracle)
