"""What lies beyond the sample, and across the edges of blocks."""

import tracemalloc

import pytest

from crosskernel.io.tables import read_table
from crosskernel.io.tables import text as text_tables

ROWS = 1000


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARS", 500)


def test_a_late_typo_has_its_line(refusal):
    assert f'line {ROWS + 2}, column "b": "2.x"' in refusal("a,b\n" + "1,2.5\n" * ROWS + "1,2.x\n")


def test_a_late_long_row_is_refused_beside_a_text_column(refusal):
    assert f"line {ROWS + 1}:" in refusal("1,x\n" * ROWS + "1,x,y\n")


def test_a_late_decimal_comma_decides_earlier_cells(read):
    table = read("1;2,125\n" * ROWS + "1;2,5\n")
    assert table.values[[0, -1], 1].tolist() == [2.125, 2.5]


def test_a_late_legacy_byte(read):
    assert len(read(b"1,x\n" * 70_000 + b"1,\xe9\n").values) == 70_001


def test_a_column_that_starts_empty_is_numeric(read):
    table = read("a,b\n" + "1,\n" * ROWS + "1,2\n", missing="drop")
    assert table.values.tolist() == [[1, 2]]


def test_the_whole_column_decides_whether_it_is_numeric(read, refusal):
    assert read("a,b\n" + "1,2\n" * 300 + "1,x\n" * ROWS).names == ("a",)
    assert 'line 2, column "b": "x"' in refusal("a,b\n" + "1,x\n" * 300 + "1,2\n" * ROWS)


def test_quoted_cells_span_blocks(read, refusal):
    text = "a,n\n" + "".join(f'{row},"first\n7,8\nlast"\n' for row in range(ROWS))
    assert read(text).values[:, 0].tolist() == list(range(ROWS))
    assert f"line {3 * ROWS + 2}," in refusal(text + "1x,z\n")


def test_a_commented_row_is_skipped_beside_a_text_column(read):
    table = read("x,1\n" * ROWS + "#x,2\n" + "x,1\n" * ROWS)
    assert table.values.sum() == 2 * ROWS and "skipped 1 comment" in table.notes[0]


def test_memory_grows_by_under_half_of_what_the_limit_allows(tmp_path, monkeypatch):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARS", 1 << 14)
    peaks = []
    for rows in (10_000, 40_000):
        path = tmp_path / f"{rows}.csv"
        path.write_text("1.234567,2.345678,3.456789,4.567891,5.678912,6.789123,7.891234,x\n" * rows)
        read_table(path)  # So that no import is counted.
        tracemalloc.start()
        read_table(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert 0 < peaks[1] - peaks[0] < 4 * (30_000 * 65)  # Per byte of added text.
