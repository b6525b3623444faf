"""What is data stays as it was, and what is not is left out and named."""

import stat

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crosskernel
from crosskernel.io.arrays import write_array, write_input
from crosskernel.io.tables import TableParams, read_table
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, [1, 2, 3]) for name in ("id", "ID", "No.", "row", "index", "rownames", "...1")),
        *((name, [30, 7, 1002]) for name in ("customer_id", "PassengerId", "Unnamed: 0", "")),
    ],
)
def test_a_column_that_labels_the_rows_is_left_out(read, name, cells):
    content = f"{name},x\n" + "".join(f"{cell},0.5\n" for cell in cells)
    table = read(content)
    assert table.names == ("x",) and "ignored the index column" in table.notes[0]
    assert read(content, columns="1-").values[:, 0].tolist() == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [("day", [1, 2, 3]), ("acid", [1, 2, 3]), ("id", [1, 1, 2]), ("number", [4, 9, 2])],
)
def test_a_column_that_may_be_measured_stays(read, name, cells):
    assert read(f"{name},x\n" + "".join(f"{c},0.5\n" for c in cells)).names == (name, "x")


@pytest.mark.parametrize("name", ["userid", "OBJECTID", "S/N", "RowNumber", "row.names", "case"])
def test_a_long_count_under_a_weaker_name_is_left_out(read, name):
    assert read(f"{name},x\n" + "".join(f"{i},0.5\n" for i in range(12))).names == ("x",)


def test_a_kept_column_that_may_label_the_rows_is_named(read):
    assert (
        "counts the rows" in read("".join(f"{i},0.5\n" for i in range(12)), header=False).notes[0]
    )
    assert 'read "id" as numbers' in read("id,x\n1,0.5\n1,0.5\n").notes[0]


@pytest.mark.parametrize(
    "content",
    [
        ",,x\n0,0,0.5\n0,1,0.5\n",
        "id,x\n1234567890123456789,0.5\n1234567890123456790,0.5\n",
        "Unnamed: 0,0\n0,0.5\n1,0.5\n2,0.5\n",
    ],
)
def test_other_spellings_of_an_index(read, content):
    assert read(content).values.shape[1] == 1 and set(read(content).values.flat) == {0.5}


def test_the_header_that_pandas_gives_whole_numbers_is_not_taken_for_a_row(read, refusal):
    rows = "".join(f"{i * 37 % 50},{5 + i * 11 % 50}\n" for i in range(30))
    assert "header=true" in refusal("0,1\n" + rows)
    edges = "".join(f"{i // 3},{i + 1}\n" for i in range(30))  # These start with 0,1 too.
    assert len(read(edges).values) == 30


@pytest.mark.parametrize("content", ["[[1.5, 2, 3],\n[4, 5, 6]]", "(1, 2, 3)\n(4, 5, 6)\n"])
def test_brackets_do_not_cost_the_outer_columns(refusal, content):
    assert "is a list" in refusal(content)


def test_dates_saved_as_numbers_are_named(read):
    assert 'read "Order date" as numbers' in read("Order date,x\n45352,1\n45360,2\n").notes[0]


def test_an_index_is_never_the_only_data(refusal):
    assert "no column is mostly numbers" in refusal(",kind,size\n0,a,s\n1,b,m\n", header=True)


def test_the_header_that_pandas_gives_a_series_is_not_taken_for_a_row(refusal):
    assert "header=true" in refusal("0\n" + "1.5\n2.5\n" * 4)


@pytest.mark.parametrize("separator", "\t;| ")
def test_thousands_among_small_whole_numbers(read, refusal, separator):
    content = "a,b\n950,1\n1.200,2\n".replace(",", separator)
    assert "--set decimal=comma if it means 1200" in refusal(content)
    assert read(content, decimal="comma").values[:, 0].tolist() == [950, 1200]


@pytest.mark.parametrize("empty", ["", '""'])
def test_an_empty_line_in_a_single_column_is_named(read, empty):
    assert read(f"x\n1\n{empty}\n2\n\n").notes == (
        "points.csv: skipped 1 empty line among the rows",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_symbols_do_not_sway_the_encoding(read, encoding):
    table = read(("crème\t€\n" + "4 €\t£5\n" * 50).encode(encoding))
    assert (table.names, table.values.tolist()) == (("crème", "€"), [[4, 5]] * 50)


def test_utf_16_with_no_mark_is_asked_for(read, refusal):
    content = "a、,b\n1,2\n".encode("utf-16-le")
    assert "--set encoding=" in refusal(content)
    assert read(content, encoding="utf-16-le").names == ("a、", "b")


def test_a_byte_that_windows_1252_lacks_is_read(read):
    table = read(b"cr\xe8me,b\x81\n1,2\n")
    assert (table.names, table.values.tolist()) == (("crème", "b\x81"), [[1, 2]])


def test_values_that_float32_would_merge_are_refused(refusal):
    times = "time\n" + "".join(f"{1_700_000_000 + step}\n" for step in range(50))
    assert "float32 cannot tell 1700000000 from 1700000001" in refusal(times)


@pytest.mark.parametrize(
    "content",
    ["20240101,987654321\n9007199254740993,-1\n", "1700000000.25,0.1\n5400000.369,1e-07\n"],
)
def test_digits_come_back(tmp_path, content):
    (path := tmp_path / "t.csv").write_text(content)
    write_array(path, read_table(path, TableParams(), dtype=None).values)
    assert path.read_text() == content


LONG = pd.DataFrame({"t": [1700000000123456789, 3], "k": [1, 2]})


@pytest.mark.parametrize(
    "given",
    [
        LONG.astype(object),
        LONG.astype({"t": "uint64"}),
        LONG.map("{:,}".format),
        LONG.astype(">i8"),
    ],
    ids=["objects", "unsigned", "grouped", "big-endian"],
)
def test_long_integers_come_back(tmp_path, given):
    table = read_table(write_input(tmp_path / "t", given), dtype=None)
    assert table.values.tolist() == LONG.to_numpy().tolist()


def test_a_copy_that_would_round_is_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("t,x\n1700000000123456789,0.5\n")
    with pytest.raises(InputError, match="would round 1700000000123456789"):
        find_workload("transpose").read([path], {})
    with pytest.raises(InputError, match="too long for float64"):
        find_workload("vecadd").read([path, path], {})


@pytest.mark.parametrize("name", ["knn", "kmeans"])
def test_columns_are_matched_by_name(tmp_path, name):
    (first := tmp_path / "a.csv").write_text("a,b\n1,20\n")
    (second := tmp_path / "b.csv").write_text("B,A\n20,1\n" if name == "knn" else "b,a\n20,1\n")
    one, other = find_workload(name).read([first, second], {"k": "1"}).inputs.values()
    assert (one == other).all()
    second.write_text("b,c\n20,1\n")
    with pytest.raises(InputError, match="columns"):
        find_workload(name).read([first, second], {"k": "1"})


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "out.csv").touch()
    path.chmod(mode)
    before = stat.S_IMODE(path.stat().st_mode)
    write_array(path, np.ones(1))
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("1.0\n", before)


RAMP = np.linspace(0, 1, 256, dtype=np.float32).reshape(16, 16)


@pytest.mark.parametrize(
    ("name", "stored"),
    [("unit.tif", RAMP), ("far.tif", 1040 + 896 * RAMP), ("12.png", np.uint16(4095 * RAMP))],
)
def test_a_deep_picture_comes_back(tmp_path, name, stored):
    Image.fromarray(stored).save(tmp_path / name)
    solved = crosskernel.solve("srad", tmp_path / name, backend="numpy", settings={"iterations": 0})
    solved.save(same := tmp_path / f"same-{name}")
    solved.save(shallow := tmp_path / "shallow.bmp")
    with Image.open(same) as deep, Image.open(shallow) as shown:
        np.testing.assert_allclose(deep, stored, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(shown, 255 * RAMP, atol=1)
    transpose = find_workload("transpose")
    problem = transpose.read([tmp_path / name], {})
    transpose.write(problem, {"target": problem.inputs["source"].T}, same)
    with Image.open(same) as turned:
        np.testing.assert_array_equal(turned, stored.T)
