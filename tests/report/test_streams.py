import pytest
from report.records import cpu, gpu, run, timing

from crosskernel.record.schema import Streaming
from crosskernel.report.analysis.standings import standings_of
from crosskernel.report.sections.studies.streams import stream_section


def streaming(serial_ms, upload_ms, download_ms=0):
    return Streaming(
        chunks=16,
        chunk_bytes=125_000_000,
        resident_share=0.0,
        limit_bytes=None,
        uploaded_bytes=2_000_000_000,
        downloaded_bytes=0,
        serial=timing(serial_ms),
        upload=timing(upload_ms),
        download=timing(download_ms),
    )


def finding(row):
    record = run(row)
    findings, _ = stream_section(standings_of(record, record.cases[0])).blocks
    return findings.items[0].text


@pytest.mark.parametrize(("memory", "share"), [("staged", "80%"), ("pinned", "38%")])
def test_uploads_are_held_to_the_measured_rate_of_their_own_path(memory, share):
    """2 GB in 100 ms, against 25 GB/s staged and 52 GB/s pinned."""
    text = finding(gpu("cuda/tuned", 100, 80, memory=memory, streaming=streaming(160, 80)))
    assert "Copies are 50%" in text and "it takes 0.625 of that time" in text
    assert f"20.0 GB/s, which is {share} of" in text


def test_a_cpu_has_no_bus_and_may_overlap_nothing():
    text = finding(cpu("numpy/tuned", 160, streaming=streaming(160, 80)))
    assert "did not overlap" in text and "upload" not in text


@pytest.mark.parametrize(
    ("upload_ms", "download_ms", "floor"),
    [
        (60, 30, "uploading alone takes 0.600"),
        (25, 65, "downloading alone takes 0.650"),
        (20, 25, "computing alone takes 0.550"),
    ],
)
def test_the_floor_is_the_longest_of_three_parts(upload_ms, download_ms, floor):
    row = gpu("cuda/tuned", 70, 10, streaming=streaming(100, upload_ms, download_ms))
    assert floor in finding(row) and "not all the gain" not in finding(row)


def test_a_total_under_the_floor_is_not_all_credited_to_overlap():
    text = finding(gpu("cuda/tuned", 55, 25, streaming=streaming(100, 65, 10)))
    assert "uploading is itself slower in serial rounds, and not all the gain is overlap" in text


def test_a_shorter_total_within_the_noise_is_neither_a_gain_nor_denied():
    text = finding(gpu("cuda/tuned", 90, 15, spread=0.2, streaming=streaming(100, 85)))
    assert "0.900 of that time, but its times vary too much" in text


def test_a_row_that_is_nearly_all_uploads_has_little_to_overlap():
    assert "little to overlap" in finding(gpu("cuda/tuned", 100, 4, streaming=streaming(100, 96)))


def test_streamed_totals_that_differ_by_the_drift_of_their_copies_are_tied():
    totals = {"cuda/tuned": 124, "taichi/tuned": 130, "triton/tuned": 170}
    streamed = {"phases": None, "streaming": streaming(180, 120)}
    record = run(*(gpu(name, total, 50, **streamed) for name, total in totals.items()))
    standings = standings_of(record, record.cases[0])
    assert [standings.rank_text(entry) for entry in standings.ranked] == ["1=", "1=", "3"]
