import csv
import io
from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from crosskernel.system.errors import InputError

quick = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
tables = arrays(
    np.float32,
    st.tuples(st.integers(1, 6), st.integers(2, 4)),
    elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
)
PIECES = [*'0123.,;\t \n\n"#-e|%(x\r\u00a0', "nan", "sep=", "1e99", "a b", "Total", "1,234", "---"]
SETTINGS = {
    "columns": st.sampled_from(["1", "2-", "x", '"']),
    "missing": st.just("drop"),
    "header": st.booleans(),
    "separator": st.sampled_from([",", "blank", "tab", "#"]),
    "decimal": st.sampled_from(["point", "comma"]),
    "skip": st.integers(0, 2),
}


def binary_files():
    files = [io.BytesIO() for _ in range(4)]
    np.save(files[0], np.eye(3))
    np.savez_compressed(files[1], np.eye(3))
    Image.new("P", (3, 3)).save(files[2], "PNG")
    Image.new("RGB", (3, 3)).save(files[3], "JPEG")
    return [file.getvalue() for file in files]


@quick
@given(
    values=tables,
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    label=st.none() | st.text('ab ,;\t"\né').map("x{}x".format),
    header=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_a_saved_table_reads_back(
    read, values, separator, decimal, label, header, encoding, newline
):
    rows = [[f"{value:.8e}".replace(".", decimal) for value in row] for row in values]
    rows = [list("abcd"[: values.shape[1]])] * header + rows
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator, lineterminator=newline)
    writer.writerows([*row, label] if label else row for row in rows)
    assert np.array_equal(read(saved.getvalue().encode(encoding)).values, values)


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.fixed_dictionaries({}, optional=SETTINGS))
def test_any_text_gives_a_table_or_a_message(read, pieces, chosen):
    with suppress(InputError):
        table = read("".join(pieces), **chosen)
        assert table.values.size and np.isfinite(table.values).all()
        assert table.values.shape[1] == len(table.names)


@quick
@given(st.sampled_from(binary_files()), st.integers(0, 200), st.binary(max_size=3), st.booleans())
def test_any_damage_gives_a_table_or_a_message(read, content, place, patch, cut):
    with suppress(InputError):
        read(content[:place] + patch + (b"" if cut else content[place + len(patch) :]), "file")
