"""What streamed rows show: how far copies overlapped kernels, and how busy the bus was kept."""

from ....record.schema import Streaming
from ....record.statistics import beats
from ....system.memory import format_bytes
from ...analysis.standings import Entry, Standings
from ...document import Cell, Column, Finding, Findings, Line, Section, Table
from ...wording import figure, marked, percent, rate, seconds

_LITTLE = 0.1  # Of the serial time: less to hide than this is lost in the noise.
_COLUMNS = (
    Column("Row", left=True),
    Column("Chunks", "each"),
    Column("Resident"),
    Column("Serial", "of it copies", unit="s"),
    Column("Overlapped", "of serial", unit="s"),
    Column("Uploads", "of one upload's", unit="B/s"),
)
_NOTE = (
    "Serial rounds wait for each copy and each chunk's kernels in turn. Overlapped is the row's "
    "total. Uploads are the bytes sent over that total, and under them is their share of the rate "
    "of one large upload on the same path, where the run measured that. Resident chunks are sent "
    "once, and stay between passes."
)


def stream_section(standings: Standings) -> Section | None:
    streamed = [
        (entry, entry.row.streaming, _upload_ceiling(standings, entry))
        for entry in standings.entries
        if entry.timed and entry.row.streaming
    ]
    if not streamed:
        return None
    limit_bytes = streamed[0][1].limit_bytes
    within = f", within {format_bytes(limit_bytes)}" if limit_bytes else ""
    table = Table(
        "overlap", "Serial against overlapped", _COLUMNS, [_line(*s) for s in streamed], _NOTE
    )
    return Section(
        f"Streaming {standings.title}",
        [Findings([_finding(*each) for each in streamed]), table],
        subtitle=f"{format_bytes(standings.case.upload_bytes)} of input{within}",
        name=f"{standings.case.workload}-{standings.case.name}-streaming",
    )


def _upload_ceiling(standings: Standings, entry: Entry) -> float | None:
    """In bytes a second. Ranks may share one bus, so theirs is unknown."""
    gpu, row = standings.run.machine.gpu, entry.row
    if not (gpu and gpu.ceilings) or row.device != "gpu" or row.distribution:
        return None
    pinned = row.memory == "pinned"
    return gpu.ceilings.upload_bytes_per_s if pinned else gpu.ceilings.staged_bytes_per_s


def _upload_rate(entry: Entry, streaming: Streaming) -> float:
    """In bytes a second, over the whole call."""
    return streaming.uploaded_bytes / entry.total.median_s


def _copy_share(streaming: Streaming) -> float:
    return min(
        1, (streaming.upload.median_s + streaming.download.median_s) / streaming.serial.median_s
    )


def _longest_part(streaming: Streaming) -> tuple[float, str]:
    """Its share of the serial time, which overlap alone cannot beat. The bus carries both ways."""
    serial_s = streaming.serial.median_s
    return max(
        (min(1, streaming.upload.median_s / serial_s), "uploading"),
        (min(1, streaming.download.median_s / serial_s), "downloading"),
        (1 - _copy_share(streaming), "computing"),
    )


def _finding(entry: Entry, streaming: Streaming, ceiling: float | None) -> Finding:
    ratio = entry.total.median_s / streaming.serial.median_s
    floor, part = _longest_part(streaming)
    text = (
        f"Copies are {percent(_copy_share(streaming))} of the serial time. "
        f"Overlapped, it takes {figure(ratio)} of that time"
    )
    if beats(entry.total, streaming.serial):
        text += f"; {part} alone takes {figure(floor)}."
        if ratio < floor:
            text += (
                f" So {part} is itself slower in serial rounds, and not all the gain is overlap."
            )
    elif 1 - floor < _LITTLE:
        text += ": there is little to overlap."
    elif 1 - ratio < _LITTLE / 2:
        text += ": copies did not overlap with compute."
        if entry.row.device == "cpu":
            text += " On a CPU, both use the same cores and memory."
    else:
        text += ", but its times vary too much to call that a gain."
    if ceiling:
        bytes_per_s = _upload_rate(entry, streaming)
        text += (
            f" Over the whole call it uploads {rate(bytes_per_s, 'B')}, which is "
            f"{percent(bytes_per_s / ceiling)} of one large upload's rate on that path."
        )
    if entry.row.extrapolated:
        text += " These times are extrapolated."
    return Finding(entry.name, text)


def _line(entry: Entry, streaming: Streaming, ceiling: float | None) -> Line:
    total_s, serial_s, rough = (
        entry.total.median_s,
        streaming.serial.median_s,
        entry.row.extrapolated,
    )
    bytes_per_s = _upload_rate(entry, streaming)
    share = percent(bytes_per_s / ceiling) if ceiling else ""
    return Line(
        [
            Cell(entry.name, entry.place, colour=entry.colour),
            Cell(f"{streaming.chunks:,}", format_bytes(streaming.chunk_bytes)),
            percent(streaming.resident_share),
            Cell(marked(seconds(serial_s), rough), percent(_copy_share(streaming)), serial_s),
            Cell(marked(seconds(total_s), rough), figure(total_s / serial_s), total_s),
            Cell(rate(bytes_per_s, "B"), share, bytes_per_s),
        ]
    )
