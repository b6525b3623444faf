"""Reading kNN's inputs, refusing bad ones, and writing its answers."""

import numpy as np
import pytest
from knn_problems import KNN, by_sorting, normal, problem_of
from numpy.testing import assert_array_equal

from crosskernel.system.errors import InputError

POINTS = "x,y\n0,0\n0,2\n9,0\n9,2\n"


@pytest.fixture
def read(tmp_path):
    def read(*texts, **settings):
        paths = [tmp_path / name for name in ("known.csv", "asked.csv", "more.csv")[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return KNN.read(paths, {"k": 2, **settings})

    return read


@pytest.mark.parametrize(
    ("texts", "settings", "cause"),
    [
        ([POINTS, POINTS], {"k": 5}, "k=5 is more than the 4 references; use --set k=4"),
        ([POINTS, POINTS], {"k": 0}, "--set k=0"),
        ([POINTS, "1,2,3\n"], {}, r"asked.csv have 3 columns .* known.csv have 2 columns \(x, y\)"),
        ([POINTS], {"query": "1,2,3"}, "has 3 coordinates, but the references have 2 columns"),
        ([POINTS], {"query": "1"}, "has 1 coordinate, but"),
        ([POINTS], {"query": "1,north"}, '"north" is not a finite'),
        ([POINTS], {"query": "1,"}, '"" is not a finite'),
        ([POINTS], {"query": "nan,1"}, '"nan" is not a finite'),
        ([POINTS], {"query": "1e39,1"}, '"1e39" is not a finite'),
        ([POINTS], {"query": "1e20,1"}, r"spans 1e\+20.*rescale"),
        ([POINTS], {"query": "1,2", "query_columns": "1-2"}, "is for a file of queries"),
        (["x\n0\n5e-13\n"], {"query": "0"}, "spans 5e-13.*rescale"),
        ([POINTS], {}, "given 1 file; .*query=30,90"),
        ([POINTS, POINTS], {"query": "1,2"}, "given 2 files and --set query"),
        ([POINTS] * 3, {}, "given 3 files"),
        ([POINTS, ""], {}, "asked.csv.*empty"),
        ([POINTS, "x,y\n1,2\n3,nan\n5,6\n"], {}, 'asked.csv line 3, column "y"'),
    ],
)
def test_refusals_name_the_cause(read, texts, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(*texts, **settings)


@pytest.mark.parametrize("row", [0, 360_000, 399_999])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-1e15, "rescale")])
def test_a_bad_value_is_found_anywhere_in_an_array(row, value, cause):
    references = np.zeros((400_000, 3), np.float32)
    references[row, 2] = value
    with pytest.raises(InputError, match=cause):
        problem_of(references, [[1, 1, 1]], 1)


def test_references_that_indices_cannot_count_are_refused():
    with pytest.raises(InputError, match="2,147,483,648 references are too many"):
        problem_of(np.broadcast_to(np.float32(0), (2**31, 1)), [0], 1)


def test_one_query_as_a_setting_or_a_file(read):
    assert read(POINTS, query="-1.5, 2e1").inputs["queries"].tolist() == [[-1.5, 20]]
    assert read(POINTS, "-1.5,20\n").inputs["queries"].tolist() == [[-1.5, 20]]


def test_columns_are_matched_by_name(read):
    problem = read(POINTS, "y,x\n1,8\n")
    assert problem.inputs["queries"].tolist() == [[8, 1]]
    assert problem.notes == ("asked.csv: its columns were put in the order of known.csv's",)
    assert read(POINTS, "u,v\n1,8\n").notes == ("asked.csv: took u, v for x, y",)


def test_queries_may_have_columns_of_their_own(read):
    problem = read("7,0,1\n7,2,3\n", "4,5\n", columns="2-", query_columns="1-2")
    assert [rows.tolist() for rows in problem.inputs.values()] == [[[0, 1], [2, 3]], [[4, 5]]]


def test_outputs(read, tmp_path):
    problem = read(POINTS, "0,1.5\n9,-0.1\n")
    outputs = by_sorting(problem)
    outputs["distances"] = outputs["distances"].astype(np.float32)
    for suffix in ("csv", "npy", "npz"):
        KNN.write(problem, outputs, tmp_path / f"out.{suffix}")
    lines = ["query,rank,index,distance", "0,0,1,0.5", "0,1,0,1.5", "1,0,2,0.1", "1,1,3,2.1"]
    assert (tmp_path / "out.csv").read_text().splitlines() == lines
    assert np.load(tmp_path / "out.npy").tolist() == [[1, 0], [2, 3]]
    with np.load(tmp_path / "out.npz") as saved:
        assert_array_equal(saved["distances"], outputs["distances"])
    with pytest.raises(InputError, match=r"write \.csv"):
        KNN.write(problem, outputs, tmp_path / "out.png")


@pytest.mark.parametrize(
    ("fraction", "k", "shape"),
    [
        (1 / 2, 4, (32_768, 1_024)),
        (1 / 16, 4, (8_192, 512)),
        (2**-12, 4, (4_096, 512)),
        (2**-12, 9_000, (10_923, 512)),
    ],
)
def test_a_part_loses_queries_first_and_keeps_k_and_a_group_for_16_threads(fraction, k, shape):
    part = KNN.shrink(problem_of(*normal(32_768, 2, 2_048), k), fraction)
    assert tuple(len(rows) for rows in part.inputs.values()) == shape


def test_work_counts_every_pair_and_each_byte_once():
    work = KNN.work(problem_of(*normal(100, 3, 7), 4))
    assert (work.flops_per_step, work.bytes_per_step) == (4_200, 4 * 3 * 107 + 8 * 7 * 4)
    assert (work.reduction_bytes, work.uses_per_byte) == (8 * 7 * 4, 7)
