"""A bad or ambiguous text file is refused with the place, the cell and the way out."""

import msgspec
import pytest

from crosskernel.io.tables import TableParams, read_table
from crosskernel.system import memory
from crosskernel.system.errors import InputError


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n3,\n", 'line 3, column "b": empty cell; use --set missing=drop'),
        ("a,b\n1,nan\n2,nan\n", 'line 2, column "b": "nan" is not a finite number'),
        ("a,b\n1,2\n#N/A,4\n", 'line 3, column "a": "#N/A" marks a missing value'),
        ("a,b\n1,4x\n3,4\n", 'line 2, column "b": "4x" is not a number'),
        ("a,b\n1,2\n1_0,4\n", '"1_0" is not a number'),
        ("a,b\n1,2\n10²,4\n", '"10²" is not a number'),
        ("a,b\n1,2\n3,\x1b[2J\n", r'"\x1b[2J" is not a number'),
        ("a,b\n1,1e39\n", '"1e39" is too large for float32'),
        ("a,b\n1,5%\n", '"5%" is a percentage'),
        ("# c\n\n1 2\r\n\r\n3 x\r\n", 'line 5, column 2: "x"'),
        ('n,a\n"x\ny",1\nz,oops\nw,2\n', 'line 4, column "a": "oops"'),
        ("1.2.3\n4\n5\n", 'line 1, column 1: "1.2.3" is not a number'),
        ("x\nabc\n4\n5\n", 'line 2, column "x": "abc"'),
        ("a b\n1 2\n3 4\nfoo 5\n", 'line 4, column "a": "foo"'),
        ("a;b\n1.5;2,5\n2.5;3.5\n", '"2,5" is not a number with a decimal point'),
        ("a\tb\n3.6\t1\n3,333\t2\n", '"3,333" is ambiguous'),
        ("a,b\n1,2\n3\n", 'line 3: "3" has 1 cell, and the other rows have 2'),
        ("1 2\n3\n", 'line 2: "3" has 1 cell'),
        ("a,b\n1,2\n3,4,5\n", 'line 3: "3,4,5" has 3 cells'),
        ("a,b\n1,5,2,5\n3,5,4,5\n", 'line 1: "a,b" has 2 cells'),
        ("San Jose 1 2\nRome 3 4\nOslo 5 6\n", 'line 1: "San Jose 1 2" has 4 cells'),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "line 2: a quote"),
        ("a,b\n1,2\n3,\x004\n", "line 3: a zero byte"),
        ("", "empty"),
        ("\n# nothing\n", "empty"),
        ("1 1:0.5 2:3\n-1 1:2 2:1e-3\n", "libsvm"),
        ("a,b\n", "holds no numbers"),
        ("a,b\nx,y\n", "no column of numbers"),
        (bytes(range(200, -1, -1)), "binary data"),
        ("a,b\n1,2\n".encode("utf-16")[:-1], "cut short"),
    ],
)
def test_bad_file(refusal, content, expected):
    message = refusal(content)
    assert message.startswith("points.csv") and expected in message


@pytest.mark.parametrize(
    ("content", "setting", "values"),
    [
        ("1,250\t2\n3\t4\n", "decimal=point", [[1250, 2], [3, 4]]),
        ("1,250\t2\n3\t4\n", "decimal=comma", [[1.25, 2], [3, 4]]),
        ("1.250;2\n3;4\n", "decimal=point", [[1.25, 2], [3, 4]]),
        ("1.250;2\n3;4\n", "decimal=comma", [[1250, 2], [3, 4]]),
        ("x\n1,5\n2,5\n", "separator=blank", [[1.5], [2.5]]),
        ("x\n1,5\n3,5\n", "separator=comma", [[1, 5], [3, 5]]),
        ("1,5\n2\n", "separator=blank", [[1.5], [2]]),
        ("Item 1,5\nItem 2,5\n", "separator=comma", [[5], [5]]),
        ("x,2\n3,4\n5,6\n", "header=true", [[3, 4], [5, 6]]),
        ("c,2019,2020\nUS,1,7\n", "header=true", [[1, 7]]),
        ("c,2019,2020\nFR,67,68\n", "header=true", [[67, 68]]),
        ("c,2019,2020\nUS,1,7\n", "header=false", [[2019, 2020], [1, 7]]),
        ("0,1,2,3\n7,7,7,7\n", "header=true", [[7, 7, 7, 7]]),
        ("a b\n1 7 8\n2 9 9\n", "header=true", [[7, 8], [9, 9]]),
        ("a b\n1 7 8\n2 9 9\n", "skip=1", [[1, 7, 8], [2, 9, 9]]),
        ("2 3\n1 2 3\n4 5 6\n", "skip=1", [[1, 2, 3], [4, 5, 6]]),
        ("Year,2024\n\nname,v\nx,1\ny,2\n", "skip=2", [[1], [2]]),
        ("1,2\n3,NA\n4\n5,inf\n", "missing=drop", [[1, 2]]),
    ],
)
def test_the_setting_that_a_message_names_settles_it(read, refusal, content, setting, values):
    key, value = setting.split("=")
    assert f"--set {setting}" in refusal(content)
    params = msgspec.convert({key: value}, TableParams, strict=False)
    assert read(content, **msgspec.structs.asdict(params)).values.tolist() == values


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"columns": "z"}, 'no column is called "z"; the columns are "a", "b", "b", "kind"'),
        ({"columns": "b"}, 'columns 2, 3 are all called "b"'),
        ({"columns": "0"}, "from 1 to 4"),
        ({"columns": "3-9"}, "from 1 to 4"),
        ({"columns": "a,1"}, "more than once"),
        ({"columns": ""}, "names no column"),
        ({"columns": "kind"}, 'line 2, column "kind": "x" is not a number'),
        ({"header": False}, 'line 1, column 1: "a" is not a number'),
        ({"separator": "ab"}, "cannot separate cells"),
        ({"encoding": "klingon"}, "not a text encoding"),
        ({"skip": 9}, "empty after line 9"),
    ],
)
def test_bad_setting(refusal, settings, expected):
    assert expected in refusal("a,b,b,kind\n1,2,3,x\n", **settings)


def test_dropping_does_not_excuse_a_typo(refusal):
    assert '"4x"' in refusal("a,b\n1,2\n,4x\n5,6\n", missing="drop")


def test_dropping_every_row(refusal):
    assert "every row" in refusal("a,b\n1,\n,2\n", missing="drop")


def test_missing_file_and_folder(tmp_path):
    for name in ("absent.csv", "absent.png", "absent.npy"):
        with pytest.raises(InputError, match="no such file"):
            read_table(tmp_path / name)
    with pytest.raises(InputError, match="a folder"):
        read_table(tmp_path)


def test_what_will_not_fit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(memory, "free_host_bytes", lambda: 10)
    assert "of memory" in refusal("1,2\n3,4\n")


def test_a_last_row_that_may_be_a_summary(refusal):
    assert 'line 4: "Max,5" may be data' in refusal("who,x\nAda,1\nBo,3\nMax,5\nMean,3\n")
