import io

import pytest
from report.records import cpu, gpu_run, laptop_run, run
from rich.console import Console

from crosskernel.report import Recorded, print_summary


def printed(record, recorded=(), encoding="utf-8", width=200):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_summary(record, Console(file=file, width=width, color_system=None), recorded)
    file.seek(0)
    return file.read()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252", "cp437"])
def test_it_fits_80_columns_in_any_encoding(encoding):
    text = printed(gpu_run(), encoding=encoding) + printed(laptop_run(), encoding=encoding)
    assert max(map(len, text.splitlines())) <= 80
    assert "?" not in text
    (line,) = [x for x in text.splitlines() if x.startswith("10") and "NumPy simple" in x]
    assert "≈9.40 s" in line or "~9.40 s" in line


def test_a_narrow_ascii_console_still_gets_a_summary():
    assert max(map(len, printed(gpu_run(), encoding="ascii", width=40).splitlines())) <= 40


def test_a_name_is_neither_markup_nor_an_escape_sequence():
    text = printed(run(cpu("numpy/tuned", 1, case="[/b]:smile:\x1b[2J点.csv")), encoding="ascii")
    assert "[/b]:smile: [2J?.csv" in text


def test_a_remedy_is_printed_whole():
    assert "\n  pip install 'crosskernel[peers]'\n" in printed(laptop_run())


def test_the_recorded_run_is_added_apart_and_changes_nothing_local():
    local = printed(laptop_run())
    both = printed(laptop_run(), [Recorded(gpu_run(), frozenset({"clusters/cuda_tuned"}))])
    assert both.startswith(local)
    added = both.removeprefix(local)
    assert "Recorded on another machine: Example GPU 80GB" in added
    assert "CUDA tuned (GPU, staged, stale)" in added
    assert len(added.splitlines()) < 16
