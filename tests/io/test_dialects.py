"""The same table, however it was saved, gives the same numbers."""

import io

import numpy as np
import pytest

VALUES = [[1.5, -2], [1234.25, 4], [5, 0.5]]
PLAIN = "x,y\n1.5,-2\n1234.25,4\n5,0.5\n"
ROWS = PLAIN.partition("\n")[2]

WITH_HEADER = {
    "plain": PLAIN,
    "no last newline": PLAIN.rstrip(),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "pipes": PLAIN.replace(",", "|"),
    "aligned": "      x    y\n    1.5   -2\n1234.25    4\n      5  0.5\n",
    "tabs and spaces": "x\ty\n1.5 -2\n1234.25\t\t4\n5 \t0.5\n",
    "space after comma": PLAIN.replace(",", ", "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "decimal commas, tabs": PLAIN.replace(",", "\t").replace(".", ","),
    "decimal commas, blanks": PLAIN.replace(",", " ").replace(".", ","),
    "decimal commas, quoted": 'x,y\n"1,5",-2\n"1234,25",4\n5,"0,5"\n',
    "decimal commas, blanks, text": 'x y n\n1,5 -2 "a, b"\n1234,25 4 "c,d"\n5 0,5 "e, f"\n',
    "thousands": PLAIN.replace("1234.25", '"1,234.25"'),
    "thousands by point": "x;y\n1,5;-2\n1.234,25;4\n5;0,5\n",
    "thousands by narrow space": "x y\n1,5 -2\n1\u202f234,25 4\n5 0,5\n",
    "thousands by apostrophe": PLAIN.replace("1234", "1'234"),
    "other spellings": "x,y\n+1.5,−2\n1.23425D+03,４\n5.,.5\n",
    "money": 'x,y\n$1.50,($2.00)\n"$1,234.25",4 €\n$5,$0.50\n',
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "doubled cr": PLAIN.replace("\n", "\r\r\n"),
    "dos end mark": PLAIN + "\x1a",
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "declared separator": "sep=:\n" + PLAIN.replace(",", ":"),
    "titles": "Survey of 2024\nExported by Ann, 3 May, noon\n\n" + PLAIN,
    "padded titles": "Survey,\n,\n" + PLAIN,
    "units": "x,y\n(m),(kg)\n" + ROWS,
    "comments": "# a, b\n" + PLAIN.replace("5,0.5", "# 7,8\n5,0.5  # checked"),
    "header in a comment": "# made up\n# x,y\n" + ROWS,
    "empty rows": "\n" + PLAIN.replace("\n", "\n,\n  \n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": "x,y\n" + ROWS.replace("\n", ",,\n"),
    "all quoted": '"x","y"\n"1.5","-2"\n"1234.25","4"\n"5","0.5"\n',
    "quoted text": 'x,n,y\n1.5,"a, b",-2\n1234.25,"c\n\n# ""d""",4\n5,3" nail,0.5\n',
    "pandas index": ",x,y\n0,1.5,-2\n1,1234.25,4\n2,5,0.5\n",
    "pandas index, saved twice": "Unnamed: 0,x,y\n7,1.5,-2\n1,1234.25,4\n2,5,0.5\n",
    "R write.csv": '"","x","y"\n"1",1.5,-2\n"2",1234.25,4\n"3",5,0.5\n',
    "R write.table": '"x" "y"\n"1" 1.5 -2\n"2" 1234.25 4\n"3" 5 0.5\n',
    "markdown": "| x | y |\n|---|---|\n| 1.5 | -2 |\n| 1234.25 | 4 |\n| 5 | 0.5 |\n",
    "joined files": "\ufeffx,y\n1.5,-2\n\ufeffx,y\n1234.25,4\n5,0.5\n",
    "footers": PLAIN + "Total,2.5\n\nSource: the survey\n",
    "summaries": "n,x,y\na,1.5,-2\nb,1234.25,4\nc,5,0.5\nMean,413.6,0.8\nMax,1234.25,4\n",
    "a person called Max": "n,x,y\nAda,1.5,-2\nBo,1234.25,4\nMax,5,0.5\n",
    "dates": "d,x,y\n2024-01-31,1.5,-2\n31.01.2024,1234.25,4\n1/31/24,5,0.5\n",
}
WITHOUT_HEADER = {
    "commas": ROWS,
    "blanks": ROWS.replace(",", " "),
    "title": "Survey of 2024\n" + ROWS.replace(",", " "),
    "decimal commas": ROWS.replace(",", ";").replace(".", ","),
    "mark": ROWS.encode("utf-8-sig"),
}


@pytest.mark.parametrize("content", WITH_HEADER.values(), ids=WITH_HEADER)
def test_with_a_header(read, content):
    table = read(content)
    assert (table.values.tolist(), table.names) == (VALUES, ("x", "y"))
    assert table.values.dtype == np.float32 and table.values.flags.c_contiguous


@pytest.mark.parametrize("content", WITHOUT_HEADER.values(), ids=WITHOUT_HEADER)
def test_without_a_header(read, content):
    table = read(content)
    assert (table.values.tolist(), table.names) == (VALUES, ("1", "2"))


@pytest.mark.parametrize("header", ["x y", "x,y"])
def test_savetxt(read, header):
    saved = io.BytesIO()
    np.savetxt(saved, VALUES, header=header, footer="end")
    table = read(saved.getvalue())
    assert (table.values.tolist(), table.names) == (VALUES, ("x", "y"))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("7", [[7]]),
        ("30,90", [[30, 90]]),
        ("100,200,300\n1,200,400", [[100, 200, 300], [1, 200, 400]]),
        ("0,1,2\n3,4,5", [[0, 1, 2], [3, 4, 5]]),
        ("body mass\n1\n2", [[1], [2]]),
        ("x\n1,5\n2", [[1.5], [2]]),
        ("Route 66\t1.5\nRoute 67\t2", [[1.5], [2]]),
        ("#ff0000,1,2\n#00ff00,3,4", [[1, 2], [3, 4]]),
        (",0,1\n0,1.5,2\n1,3,4", [[1.5, 2], [3, 4]]),
        (",0\n0,1.5\n1,3", [[1.5], [3]]),
        ("1.125\t2\n3.250\t4", [[1.125, 2], [3.25, 4]]),
        ("1.125\t2.5\n3\t4", [[1.125, 2.5], [3, 4]]),
        ("1.125,2\n3,4", [[1.125, 2], [3, 4]]),
        ("a;b\n1.250;0,5\n3;4", [[1250, 0.5], [3, 4]]),
    ],
)
def test_small_and_narrow_tables(read, content, values):
    assert read(content).values.tolist() == values


def test_names_in_legacy_encodings(read):
    assert read("größe,€\n1,2\n".encode("cp1252")).names == ("größe", "€")
    assert read("вес,x\n1,2\n".encode("cp1251"), encoding="cp1251").names == ("вес", "x")


def test_notes_say_what_was_left_out_and_name_no_folder(read):
    table = read("Saved in /home/ann\n,x,kind\n0,1,a\n1,,b\n2,3,\n", missing="drop")
    assert table.values.tolist() == [[1], [3]]
    assert table.notes == (
        "points.csv: skipped the title row on line 1",
        "points.csv: ignored the index column 1",
        'points.csv: ignored the text column "kind"',
        "points.csv: dropped 1 row with an empty or non-finite cell (line 4)",
    )


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ("c,a", ("c", "a")),
        (" C , A ", ("c", "a")),
        ("3-", ("c", "d-e")),
        ("-1,d-e", ("a", "d-e")),
        ("3-4,1", ("c", "d-e", "a")),
    ],
)
def test_columns(read, columns, names):
    table = read("a,b,c,d-e\n1,oops,3,4\n1,,3,4\n1,2,3,4\n", columns=columns)
    assert table.names == names
    assert table.values.tolist() == [[{"a": 1, "c": 3, "d-e": 4}[name] for name in names]] * 3
