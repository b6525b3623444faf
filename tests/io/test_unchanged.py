"""What is data stays as it was, and what is not is left out and named."""

import stat

import numpy as np
import pytest
from PIL import Image

import crosskernel
from crosskernel.io.arrays import write_array
from crosskernel.io.tables import TableParams, read_table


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


@pytest.mark.parametrize("encoding", ["utf-16-le", "shift-jis"])
def test_an_unmarked_encoding_is_asked_for(read, refusal, encoding):
    content = "a、,b\n1,2\n".encode(encoding)
    assert "--set encoding=" in refusal(content)
    assert read(content, encoding=encoding).names == ("a、", "b")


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
