"""Data that passes through the device in chunks gives the answers of resident data."""

import json
import threading
import time
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import assert_refused, crosskernel
from support import assert_right, implementations

from crosskernel import api
from crosskernel.devices.copy_thread import Lanes
from crosskernel.harness.options import Options
from crosskernel.harness.planning.prepared_case import PreparedCase
from crosskernel.harness.scaling.streaming import Layout, choose_layout
from crosskernel.harness.scaling.streaming.pipeline import BUFFERS, Chunk, Pipeline
from crosskernel.harness.workers import pickles
from crosskernel.harness.workers.fitting import MemoryLimit
from crosskernel.io.tables import TableParams, read_table, selection
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.model.problem import MAX_ELEMENTS, Problem
from crosskernel.record.store import load_run
from crosskernel.system.errors import InputError, Unavailable
from crosskernel.system.mapped import place_of
from crosskernel.system.memory import parse_bytes, spell_bytes

STREAMABLE = [
    pytest.param(name, one, id=f"{name}-{one.name}")
    for name in built_in()
    if find_workload(name).rows
    for one in implementations(name)
]


@pytest.mark.parametrize(("name", "implementation"), STREAMABLE)
def test_streamed_answers_pass_the_check(compute, name, implementation):
    workload = find_workload(name)
    problem = workload.make(next(iter(workload.cases.values())), "tiny", {})
    assert_right(
        workload,
        problem,
        compute(workload, implementation, problem, memory_limit=MemoryLimit(True)),
    )


@pytest.mark.parametrize("implementation", implementations("kmeans"), ids=lambda i: i.name)
def test_kmeans_converges_alike_when_only_some_chunks_stay(compute, implementation):
    workload = find_workload("kmeans")
    chosen = {"rows": 4001, "dimensions": 24, "k": 2, "iterations": 3, "converge": True}
    problem = workload.make(workload.cases["many"], "tiny", {**chosen, "groups": 2})
    outputs = compute(
        workload, implementation, problem, memory_limit=MemoryLimit(limit_bytes=380_000)
    )
    assert_right(workload, problem, outputs)
    assert outputs["passes"] == workload.oracle(problem)["passes"]


class LateLane:
    """Kernels run only when they are waited for, as late as a GPU's may."""

    def __init__(self, copy_s=0.0):
        self.kernels, self.copy_s, self.threads = [], copy_s, set()

    def send(self, host, array):
        self.threads.add(threading.current_thread())
        time.sleep(self.copy_s)
        array[...] = host

    def receive(self, array, host):
        time.sleep(self.copy_s)
        host[...] = array

    def wait_for_kernels(self):
        while self.kernels:
            self.kernels.pop(0)()


def pipeline_of(lane, x, y, layout, overlap, side=None):
    spans, chunks = layout.spans(len(x)), []
    for span, stays in zip(spans, layout.stays(len(spans)), strict=True):
        passing = sum(not chunk.stays for chunk in chunks)
        chunks.append(Chunk(span, f"own {span.start}" if stays else str(passing % BUFFERS), stays))
    slots = {
        (name, chunk.slot): np.full((layout.chunk_rows, *whole.shape[1:]), np.nan)
        for name, whole in (("x", x), ("y", y))
        for chunk in chunks
    }
    lanes = Lanes(lane, side or lane)
    return Pipeline(lanes, chunks, {"x": x}, {"y": y}, lambda *key: slots[key], overlap)


@settings(max_examples=60)
@given(st.integers(1, 60), st.integers(1, 9), st.floats(0, 1), st.integers(1, 3), st.booleans())
def test_no_buffer_is_reused_before_its_kernels_end(rows, chunk_rows, share, passes, overlap):
    lane, x, y = LateLane(), np.arange(1.0, rows + 1), np.full(rows, np.nan)
    pipeline = pipeline_of(lane, x, y, Layout(chunk_rows, share), overlap)
    for turn in range(passes):
        for _, piece in pipeline.walk("xy"):
            earlier = piece["y"] if turn else 0
            lane.kernels.append(lambda p=piece, e=earlier: np.add(p["x"], e, out=p["y"]))
    pipeline.finish()
    assert np.array_equal(y, passes * x)
    passing = sum(c.rows.stop - c.rows.start for c in pipeline.chunks if not c.stays)
    assert pipeline.up.bytes == 8 * (rows + 2 * passing * (passes - 1))


def staging_from(count):
    return patch("crosskernel.harness.scaling.streaming.pipeline.LEAST_BYTES", count)


@settings(max_examples=25)
@given(st.integers(5, 30), st.floats(0, 1), st.sampled_from([(0, 1e-3), (1e-3, 0)]))
def test_two_lanes_of_unequal_speed_keep_the_answer(rows, share, delays):
    main, side = map(LateLane, delays)
    x, y = np.arange(2.0 * rows).reshape(rows, 2), np.full(rows, np.nan)
    pipeline = pipeline_of(main, x, y, Layout(4, share), True, side)
    with staging_from(x[:4].nbytes):
        for turn in range(3):
            for _, piece in pipeline.walk("xy"):
                earlier = piece["y"] if turn else 0
                main.kernels.append(lambda p=piece, e=earlier: np.add(p["x"][:, 1], e, out=p["y"]))
        pipeline.finish()
    assert np.array_equal(y, 3 * x[:, 1])
    assert len(main.threads) == 1 and not main.threads & side.threads


def test_a_small_arrays_copies_do_not_hold_up_a_large_ones():
    main, side, x, y = LateLane(), LateLane(), np.ones((6, 2)), np.zeros(6)
    pipeline = pipeline_of(main, x, y, Layout(2, 0), True, side)

    def receive(array, host):
        deadline = time.monotonic() + 30
        while pipeline.up.bytes < x.nbytes:
            assert time.monotonic() < deadline, "the last chunk waits for the first one's results"
            time.sleep(0.001)

    side.receive = receive
    with staging_from(x[:2].nbytes):
        assert len(list(pipeline.walk("xy"))) == 3
    assert pipeline.down.bytes == y.nbytes


@pytest.mark.parametrize("overlap", [True, False])
def test_the_next_chunk_is_copied_while_this_one_is_computed(overlap):
    lane, x = LateLane(), np.arange(8.0)
    pipeline = pipeline_of(lane, x, x.copy(), Layout(2, 0), overlap)
    for span, _ in pipeline.walk("x"):
        deadline = time.monotonic() + 30
        while overlap and pipeline.up.bytes < 8 * min(len(x), span.stop + 2):
            assert time.monotonic() < deadline, "the next copy waits for this chunk's compute"
            time.sleep(0.001)
        assert overlap or pipeline.up.bytes == 8 * span.stop


def test_a_failed_copy_is_raised():
    lane, x = LateLane(), np.arange(8.0)
    lane.receive = lambda array, host: 1 / 0
    with pytest.raises(ZeroDivisionError):
        list(pipeline_of(lane, x, x.copy(), Layout(2, 0), True).walk("xy"))


@given(st.integers(1, 10**9), st.integers(4, 5000), st.integers(0, 99), st.integers(10**7, 10**11))
def test_a_layout_keeps_within_its_room(rows, row_bytes, scratch_a_row, room_bytes):
    def other_bytes(chunk_rows):
        return 10**6 + scratch_a_row * chunk_rows

    layout = choose_layout(rows, row_bytes, other_bytes, room_bytes, rereads=True)
    chunks = -(-rows // layout.chunk_rows)
    staying = round(layout.resident_share * chunks)
    held_bytes = (staying + min(BUFFERS, chunks - staying)) * layout.chunk_rows * row_bytes
    assert held_bytes + other_bytes(layout.chunk_rows) <= room_bytes
    assert staying == chunks or held_bytes + other_bytes(layout.chunk_rows) > 0.8 * room_bytes


def test_too_little_room_is_refused_with_the_need():
    with pytest.raises(Unavailable, match=r"needs 1\.1 MiB of device memory, and has 1\.0 KiB"):
        choose_layout(1000, 4, lambda rows: 1 << 20, 1024, rereads=True)


@pytest.mark.parametrize(
    ("text", "count"), [("2GiB", 2**31), ("2G", 2**31), ("1.5 MB", 1_500_000), ("777", 777)]
)
def test_sizes_as_people_write_them(text, count):
    assert parse_bytes("--size", text) == count == parse_bytes("--size", spell_bytes(count))


@pytest.mark.parametrize("text", ["", "0", "-1GiB", "two", "2 GiBs", "1e9"])
def test_a_bad_size_is_refused(text):
    with pytest.raises(InputError, match="such as 500MB"):
        parse_bytes("--size", text)


@pytest.fixture
def large_file(tmp_path):
    points = np.random.default_rng(0).random(
        (selection.LEAST_MAPPED_BYTES // 32 + 7, 8), np.float32
    )
    np.save(tmp_path / "points.npy", points)
    return tmp_path / "points.npy", points


def test_a_large_file_stays_on_disk_and_travels_as_its_place(large_file, tmp_path):
    path, points = large_file
    problem = find_workload("kmeans").read([path], {"k": 2})
    pickles.save(problem.inputs["points"][1001:], tmp_path / "shard")
    preamble = pickles.dumps(None)  # It grows with the workloads that this process has loaded.
    assert (tmp_path / "shard").stat().st_size - len(preamble) < 1000
    assert np.array_equal(pickles.load(tmp_path / "shard"), points[1001:])
    assert place_of(points) is None and place_of(problem.inputs["points"][::2]) is None


def test_a_mapped_file_is_checked_and_cut_like_any_other(large_file):
    path, points = large_file
    assert np.array_equal(read_table(path, TableParams(columns="2-3"), True).values, points[:, 1:3])
    points[400_000, 5] = np.nan
    np.save(path, points)
    with pytest.raises(InputError, match="row 400001"):
        read_table(path, mapped=True)
    assert len(read_table(path, TableParams(missing="drop"), True).values) == len(points) - 1


def test_a_mapped_input_may_have_more_elements_than_kernels_can_index(tmp_path):
    shape = (MAX_ELEMENTS // 32, 64)
    np.lib.format.open_memmap(tmp_path / "sparse.npy", "w+", np.float32, shape)  # Takes no space.
    mapped = np.load(tmp_path / "sparse.npy", mmap_mode="r")
    assert place_of(Problem({"x": mapped}, {}, None, "").inputs["x"])


@pytest.fixture
def wide_file(tmp_path):
    """Of 16 MiB, so that it stays on disk. A sixteenth of its rows is k-means' smallest part."""
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).random((1 << 16, 64), np.float32))
    return tmp_path / "wide.npy"


@pytest.mark.parametrize(
    ("limit", "value"),
    [("model.problem.MAX_ELEMENTS", 1 << 19), ("system.memory.free_host_bytes", lambda: 5 << 20)],
    ids=["index", "memory"],
)
def test_a_part_that_cannot_be_held_gives_way_to_a_smaller_one(wide_file, limit, value):
    options = Options(
        inputs=(wide_file,), settings={"k": 2, "iterations": 2}, size="full", threads=1
    )
    with closing(PreparedCase(find_workload("kmeans"), None, "wide", options)) as prepared:
        with patch(f"crosskernel.{limit}", value):
            fractions = [prepared.part(1 / cut).fraction for cut in (1, 2, 4, 8, 16)]
        assert fractions == pytest.approx([1, 1 / 8, 1 / 8, 1 / 8, 1 / 16], rel=0.01)


def test_a_slow_row_is_timed_though_larger_parts_of_its_file_cannot_be_held(wide_file, tmp_path):
    rows = {"backend": "numpy", "variant": "simple", "peers": False, "once": "none"}
    chosen = {"k": 2, "iterations": 2}
    with patch("crosskernel.model.problem.MAX_ELEMENTS", 1 << 18):
        api.run(
            "kmeans", wide_file, settings=chosen, budget_s=0.06, report_dir=tmp_path / "out", **rows
        )
    (row,) = load_run(tmp_path / "out").rows
    assert row.outcome == "ok" and (row.fraction == 1 or row.fraction < 0.07)


def test_a_run_under_a_limit_records_both_totals(large_file, tmp_path):
    path, points = large_file
    options = ["--backend=numpy", "--variant=simple", "--no-peers", "--device-memory=8MiB"]
    chosen = ["--set=k=2", "--set=iterations=3", "--budget=60", f"--input={path}"]
    result = crosskernel("run", "kmeans", *options, *chosen, "--report-dir=out", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    run = load_run(tmp_path / "out")
    streaming = run.rows[0].streaming
    assert 0 < streaming.resident_share * points.nbytes < streaming.limit_bytes == 8 << 20
    assert 2.5 * points.nbytes < streaming.uploaded_bytes < 4 * points.nbytes  # Four passes.
    assert streaming.serial.median_s > streaming.upload.median_s > 0
    assert "--device-memory=8MiB" in run.command
    assert "Serial against overlapped" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_solve_streams_a_map(large_file, tmp_path):
    path, points = large_file
    arguments = [path, path, "--device-memory=1MiB", "--output=c.npy", "--json"]
    result = crosskernel("solve", "vecadd", *arguments, cwd=tmp_path)
    assert json.loads(result.stdout)["count"] == points.size
    assert np.array_equal(np.load(tmp_path / "c.npy"), 2 * points)


def test_a_workload_without_rows_is_refused(tmp_path):
    assert_refused(crosskernel("run", "srad", "--stream", cwd=tmp_path), "srad cannot be streamed")
