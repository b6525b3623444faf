"""Streaming reuses the timed call: the problem's data passes through the device in chunks."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ....devices.copy_thread import Lanes
from ....model.backend import Device
from ....model.implementation import Program
from ....model.job import Job
from ....model.problem import Problem, Rows
from ....model.shards import count_rows, with_rows
from ....record.schema import Memory
from ...measuring.call import Call
from .layout import Layout
from .pipeline import BUFFERS, Chunk, Pipeline


@dataclass(frozen=True)
class Streamed:
    """Stands for an array that is not on the device."""

    name: str
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: object) -> None:
        raise TypeError(f"{self.name} is streamed: its values are reached through job.chunks")


class StreamedCall(Call):
    def __init__(
        self,
        device: Device,
        memory: Memory,
        problem: Problem[Any],
        program: Program,
        tuning: Mapping[str, int],
        rows: Rows,
        layout: Layout,
        lanes: Lanes,
        **of_job: Any,
    ) -> None:
        self.rows, self.layout, self.lanes, self.overlap = rows, layout, lanes, True
        program = _piecewise(program, rows) if rows.kind == "map" else program
        of_job |= {"chunk_rows": layout.chunk_rows, "stream": self._stream}
        super().__init__(device, memory, problem, program, tuning, **of_job)
        self.streamed = rows.names
        spans, self.chunks = layout.spans(count_rows(problem, rows)), list[Chunk]()
        passing = 0
        for index, (span, stays) in enumerate(zip(spans, layout.stays(len(spans)), strict=True)):
            self.chunks.append(
                Chunk(span, f"own {index}" if stays else f"{passing % BUFFERS}", stays)
            )
            passing += not stays
        self.fixed_bytes = sum(b.nbytes for n, b in self.buffers.items() if n not in rows.names)
        self.fixed_bytes += sum(a.nbytes for n, a in self.inputs.items() if n not in rows.names)
        whole: dict[str, Any] = {**problem.inputs, **problem.outputs}
        for name in rows.names:
            self.buffers.pop(name, None)
            for chunk in reversed(self.chunks):  # The last is the only one that may be short.
                piece = with_rows(whole[name], chunk.rows.stop - chunk.rows.start)
                self.buffers[f"{name} {chunk.slot}"] = piece

    def upload(self) -> None:
        super().upload()
        for name in self.streamed:
            setattr(self.job.arrays, name, Streamed(name, self.job.shapes[name]))
        self.pipeline = Pipeline(
            self.lanes,
            self.chunks,
            {name: host for name, host in self.inputs.items() if name in self.streamed},
            {name: host for name, host in self.destinations.items() if name in self.streamed},
            lambda name, slot: self.arrays[f"{name} {slot}"],
            self.overlap,
        )

    def download(self) -> None:
        self.pipeline.finish()
        super().download()

    def _stream(self, arrays: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        names = [array.name for array in arrays if isinstance(array, Streamed)]
        for span, pieces in self.pipeline.walk(names):
            yield tuple(pieces[a.name] if isinstance(a, Streamed) else a[span] for a in arrays)


def _piecewise(program: Program, rows: Rows) -> Program:
    """A map's implementation sees each chunk as a whole problem."""

    def of_piece(job: Job[Any], count: int, pieces: Mapping[str, Any]) -> Job[Any]:
        shapes = {**job.shapes, **{name: (count, *job.shapes[name][1:]) for name in rows.names}}
        arrays = SimpleNamespace(**{**vars(job.arrays), **pieces})
        return dataclasses.replace(
            job, shapes=shapes, arrays=arrays, chunk_rows=None, stream=None, longest_shard=None
        )

    def run(job: Job[Any]) -> None:
        for chunk in job.chunks(*(getattr(job.arrays, name) for name in rows.names)):
            pieces = dict(zip(rows.names, chunk, strict=True))
            returned = program.run(of_piece(job, len(chunk[0]), pieces)) or {}
            for name in pieces.keys() & returned.keys():
                pieces[name][...] = returned[name]

    def largest(job: Job[Any]) -> Job[Any]:
        return of_piece(job, job.most_rows(rows.names[0]), {})

    return Program(
        run,
        lambda job: program.scratch(largest(job)),
        lambda job: program.uses_tensor_cores(largest(job)),
        lambda job: program.unused_files(largest(job)),
    )
