"""Transpose: every implementation, both loops, the check, and users' files."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from perturbing import assert_perturbs
from support import definition_of, implementations, on_every_implementation

from crosskernel.devices.gpu import CARDS
from crosskernel.devices.host import InPlace
from crosskernel.harness.workers.pool import target_of
from crosskernel.io.pictures import read_image, write_image
from crosskernel.model.backend import Hardware
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.system.errors import InputError, Unavailable
from crosskernel.system.modules import import_file

TRANSPOSE = find_workload("transpose")
LONG = 4_200_001  # More tiles of 64 than a grid may have along y.
everywhere = on_every_implementation("transpose")
in_both_loops = pytest.mark.parametrize("loop", ["launches", "kernel"])


def numbered(rows, columns, **settings):
    """No two elements are equal, so a misplaced one cannot pass."""
    source = np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)
    return definition_of(TRANSPOSE).transposing(source, TRANSPOSE.params_type(**settings))


def assert_transposes(compute, implementation, problem, **options):
    target = compute(TRANSPOSE, implementation, problem, **options)["target"]
    expected = problem.inputs["source"].T
    assert_array_equal(target.view(np.uint32), expected.view(np.uint32), strict=True)


@everywhere
@settings(max_examples=8)
@given(rows=st.integers(1, 300), columns=st.integers(1, 300))
@example(rows=1, columns=1)
@example(rows=1, columns=257)
@example(rows=257, columns=1)
@example(rows=97, columns=131)
@example(rows=63, columns=65)
@example(rows=64, columns=128)
@example(rows=68, columns=60)
@example(rows=66, columns=62)
@example(rows=513, columns=511)
def test_any_shape(compute, implementation, rows, columns):
    assert_transposes(compute, implementation, numbered(rows, columns))


@everywhere
@pytest.mark.parametrize("shape", [(1, LONG), (LONG, 1)], ids=["row", "column"])
def test_millions_in_one_line(pool, compute, implementation, shape):
    try:
        mode = pool.worker(target_of(implementation)).opened().mode
    except Unavailable as missing:
        pytest.skip(str(missing))
    if mode in ("interpreter", "compiler") and implementation.backend != "openacc":
        pool.compile(TRANSPOSE, implementation, numbered(*shape), CARDS["H100"])
    else:
        assert_transposes(compute, implementation, numbered(*shape))


def tunings(implementation):
    """Every value at least once, and the largest of each together."""
    keys, choices = list(implementation.tunable), list(implementation.tunable.values())
    longest = max(map(len, choices), default=0)
    rows = zip(*(itertools.islice(itertools.cycle(c), longest) for c in choices), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in [*rows, map(max, choices)]]


@everywhere
def test_tunings(compute, implementation):
    for tuning in tunings(implementation):
        assert_transposes(compute, implementation, numbered(76, 136), tuning=tuning)


@settings(max_examples=12)
@given(
    rows=st.integers(1, 600),
    columns=st.integers(1, 40),
    dtype=st.sampled_from([np.uint8, np.float16, np.float32, np.float64]),
)
def test_streaming_stores_take_runs_of_any_length_and_alignment(compute, rows, columns, dtype):
    (tuned,) = (one for one in implementations("transpose") if one.key.endswith("openmp_tuned"))
    source = np.random.default_rng(0).integers(0, 256, (rows, columns)).astype(dtype)
    problem = definition_of(TRANSPOSE).transposing(source, TRANSPOSE.params_type())
    target = compute(TRANSPOSE, tuned, problem, tuning={"stream": 0})["target"]
    assert_array_equal(target, source.T, strict=True)


def test_every_cuda_rung_takes_a_tile_of_15():
    rungs = [one for one in implementations("transpose") if one.backend == "cuda"]
    assert tuple(one.variant for one in rungs) == TRANSPOSE.ladders["cuda"]
    assert all(15 in one.tunable["tile"] and "block_rows" in one.tunable for one in rungs)


@everywhere
@in_both_loops
@pytest.mark.parametrize("shape", [(3, 2), (76, 136)], ids=["one tile", "several"])
def test_repeats_leave_the_same_answer(compute, implementation, loop, shape):
    assert_transposes(compute, implementation, numbered(*shape, repeats=4, loop=loop))


@everywhere
@pytest.mark.parametrize("memory", ["native", "staged", "pinned"])
def test_every_transfer_path(compute, implementation, memory):
    assert_transposes(compute, implementation, numbered(513, 511), memory=memory)


@everywhere
def test_subnormals_and_signed_zeros_keep_their_bits(compute, implementation):
    source = np.float32([[1e-45, -1e-39], [-0.0, 0.0], [3.4e38, -1.5]])
    problem = definition_of(TRANSPOSE).transposing(source, TRANSPOSE.params_type())
    assert_transposes(compute, implementation, problem)


@in_both_loops
@pytest.mark.parametrize("peer", TRANSPOSE.peers(), ids=lambda peer: peer.name)
def test_the_peers_agree(compute, peer, loop):
    assert_transposes(compute, peer, numbered(63, 65, repeats=2, loop=loop))


@in_both_loops
@pytest.mark.parametrize("variant", ["simple", "tuned"])
def test_numpy_writes_every_element_in_every_repeat(variant, loop):
    written = []

    class Counting(np.ndarray):
        def __setitem__(self, index, values):
            written.append(values.size)

    module = import_file(TRANSPOSE.folder / f"numpy_{variant}.py")
    problem = numbered(40, 50, repeats=7, loop=loop)
    job = Job(problem.params, {"source": (40, 50)}, {"tile": 15}, Hardware(3), InPlace())
    job.dtypes = {"source": "float32"}
    scratch = module.scratch(job) if hasattr(module, "scratch") else {}
    job.arrays = SimpleNamespace(
        source=problem.inputs["source"],
        target=np.empty((50, 40), np.float32).view(Counting),
        **{name: job.transfers.allocate(buffer) for name, buffer in scratch.items()},
    )
    module.run(job)
    assert sum(written) == 7 * 40 * 50


def test_the_cases_time_one_matrix_in_both_loops():
    outer, inner = (TRANSPOSE.make(TRANSPOSE.cases[name], "full", {}) for name in ("odd", "inner"))
    assert_array_equal(outer.inputs["source"], inner.inputs["source"])
    assert (outer.params.launches, outer.params.turns) == (32, 1)
    assert (inner.params.launches, inner.params.turns) == (1, 32)
    for work in map(TRANSPOSE.work, (outer, inner)):
        assert (work.bytes_per_step, work.steps) == (8 * 1_500**2, 32)


@pytest.mark.parametrize(
    ("repeats", "fraction", "steps", "rows"),
    [(1, 0.25, 1, 25), (8, 0.25, 2, 100), (2, 0.25, 1, 50), (1, 1e-9, 1, 1)],
)
def test_shrinking_keeps_that_share_of_the_work(repeats, fraction, steps, rows, monkeypatch):
    monkeypatch.setattr(definition_of(TRANSPOSE), "_LEAST_ELEMENTS", 1)
    work = TRANSPOSE.work(TRANSPOSE.shrink(numbered(100, 3, repeats=repeats), fraction))
    assert (work.steps, work.bytes_per_step) == (steps, 8 * 3 * rows)


def test_a_part_has_a_tile_for_each_of_sixteen_threads():
    source = TRANSPOSE.shrink(numbered(600, 8_192), 1e-6).inputs["source"]
    job = Job(None, {"source": source.shape}, {"tile": 1_024}, Hardware(16), InPlace())
    height, width = import_file(TRANSPOSE.folder / "numpy_tuned.py").tile_shape(job)
    assert (len(source), source.size // (height * width)) == (512, 16)


def test_a_second_input_has_another_answer():
    assert_perturbs(TRANSPOSE, numbered(3, 5, repeats=2), TRANSPOSE.oracle)


def tiles_moved_but_not_turned(source):
    return source.reshape(2, 33, 2, 33).transpose(2, 1, 0, 3).reshape(66, 66)


BUGS = {
    "zeros": np.zeros_like,
    "nothing written": lambda source: np.full_like(source, np.nan),
    "a plain copy": np.copy,
    "a quarter turn": np.rot90,
    "tiles moved but not turned": tiles_moved_but_not_turned,
    "last row skipped": lambda source: np.vstack([source.T[:-1], np.full((1, 66), np.nan)]),
    "one row short": lambda source: source.T[:-1],
    "repeats added up": lambda source: 2 * source.T,
    "half precision": lambda source: source.T.astype(np.float16).astype(np.float32),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_check_catches(bug):
    problem = TRANSPOSE.make(TRANSPOSE.cases["square"], "tiny", {"height": 66, "width": 66})
    source, expected = problem.inputs["source"], TRANSPOSE.oracle(problem)
    assert TRANSPOSE.check(problem, {"target": source.T}, expected).passed
    assert not TRANSPOSE.check(problem, {"target": BUGS[bug](source)}, expected).passed


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"repeats": "0"}, "repeats=0.*>= 1"),
        ({"loop": "host"}, "loop=host: choose from"),
        ({"height": "0"}, "height=0"),
        ({"height": "46341", "width": "46341"}, "too large|memory"),
    ],
)
def test_bad_settings_are_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        TRANSPOSE.make(TRANSPOSE.cases["square"], "tiny", wrong)


def test_it_takes_one_file(tmp_path):
    with pytest.raises(InputError, match="one file, and was given 2"):
        TRANSPOSE.read([tmp_path / "a.csv", tmp_path / "b.csv"], {})


def solved(source, target, **settings):
    problem = TRANSPOSE.read([source], settings)
    outputs = TRANSPOSE.oracle(problem)
    TRANSPOSE.write(problem, outputs, target)
    return problem, TRANSPOSE.answer(problem, outputs)


def test_long_numbers_keep_their_digits(tmp_path):
    (tmp_path / "in.csv").write_text("20240101,987654321\n7,9007199254740993\n")
    solved(tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "20240101,7\n987654321,9007199254740993\n"
    times = [f"{1_700_000_000.25 + 61 * step}" for step in range(600)]
    (tmp_path / "in.csv").write_text("\n".join(times))
    solved(tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().strip().split(",") == times


def test_text_in_and_out(tmp_path):
    (tmp_path / "in.csv").write_text("name,x,y\np,1,0.1\nq,2,0.2\nr,3,0.3\n")
    problem, answer = solved(tmp_path / "in.csv", tmp_path / "out.csv")
    assert answer == {"shape": [2, 3]}
    assert "name" in problem.notes[0]
    assert (tmp_path / "out.csv").read_text() == "1.0,2.0,3.0\n0.1,0.2,0.3\n"
    with pytest.raises(InputError, match=r"write \.csv, \.npy"):
        solved(tmp_path / "in.csv", tmp_path / "out.png")


@pytest.mark.parametrize(
    "spoil",
    [np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.astype(float)],
    ids=["fortran", "big-endian", "float64"],
)
def test_layout_and_type_do_not_matter(tmp_path, spoil):
    np.save(tmp_path / "in.npy", spoil(np.float32([[1, 2, 3], [4, 5, 6]])))
    solved(tmp_path / "in.npy", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [[1, 4], [2, 5], [3, 6]]


def test_one_channel_of_a_picture_is_a_matrix(tmp_path):
    pixels = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    write_image(tmp_path / "in.png", pixels)
    solved(tmp_path / "in.png", tmp_path / "out.png", columns="green")
    assert_array_equal(read_image(tmp_path / "out.png"), pixels[..., 1].T)
    problem, answer = solved(tmp_path / "in.png", tmp_path / "out.npy")
    assert answer == {"shape": [3, 8]}
    assert "choose one channel" in problem.notes[0]
