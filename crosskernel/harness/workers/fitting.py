"""Fitting a problem into device memory: whole, streamed in chunks, or not at all."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...devices import telemetry
from ...devices.copy_thread import HOST_LANES, Lanes, open_lanes
from ...model.backend import Device
from ...model.implementation import Program
from ...model.problem import MAX_ELEMENTS, Problem, Rows, require_indexable
from ...model.shards import count_rows, with_rows
from ...record.schema import Memory
from ...system.errors import InputError, Unavailable
from ...system.memory import format_bytes, free_host_bytes
from ..measuring.call import Call
from ..scaling.streaming import Layout, StreamedCall, choose_layout


class DoesNotFit(Unavailable):
    """The problem is too large for the device, though a fraction of it might fit."""


@dataclass(frozen=True)
class MemoryLimit:
    """`--stream` and `--device-memory`."""

    stream: bool = False
    limit_bytes: int | None = None


@dataclass(frozen=True)
class Fitting:
    device: Device
    memory: Memory
    program: Program
    tuning: Mapping[str, int]
    threads: int
    memory_limit: MemoryLimit
    of_job: Mapping[str, Any]

    def free_bytes(self) -> int | None:
        if adapter := self.device.hardware.adapter:
            on_host = free_host_bytes() if adapter.shares_host_memory else adapter.memory_bytes
            return min(adapter.memory_bytes, on_host)
        return telemetry.free_bytes() if self.device.mode == "gpu" else free_host_bytes()

    def layout(self, whole: Problem[Any], rows: Rows) -> Layout | None:
        """How to cut the problem into chunks, or None if all of it stays on the device."""
        free_bytes, on_gpu = self.free_bytes(), self.device.mode == "gpu"
        if not self.memory_limit.stream and self._fits(whole, free_bytes):
            return None
        if adapter := self.device.hardware.adapter:
            if self.memory_limit == MemoryLimit():
                return None  # `resident` says by how much it does not fit.
            raise Unavailable(f"{adapter.api} cannot stream", "--taichi-arch=cpu")
        # On the host, the outputs and the file's pages need memory too.
        known = (self.memory_limit.limit_bytes, free_bytes and free_bytes // (1 if on_gpu else 2))
        room_bytes = min(filter(None, known), default=sys.maxsize)
        arrays: dict[str, Any] = {**whole.inputs, **whole.outputs}
        row_bytes = sum(with_rows(arrays[name], 1).nbytes for name in rows.names)

        def other_bytes(chunk_rows: int) -> int:
            return self._streamed(whole, rows, Layout(chunk_rows, 0), HOST_LANES).fixed_bytes

        count = self.of_job.get("longest_shard") or count_rows(whole, rows)
        return choose_layout(count, row_bytes, other_bytes, room_bytes, rows.kind == "reduction")

    def streamed(self, problem: Problem[Any], rows: Rows, layout: Layout) -> Call:
        self.device.transfers(self._streaming_path)
        lanes = open_lanes(self.device, self._streaming_path, self.threads)
        return self._streamed(problem, rows, layout, lanes)

    def resident(self, problem: Problem[Any]) -> Call:
        try:
            for array in problem.inputs.values():
                require_indexable(array.shape)
        except InputError as error:
            raise Unavailable(f"{error}, and this row cannot stream") from None
        make_call = self.program.make_call or Call
        call: Call = make_call(
            self.device, self.memory, problem, self.program, self.tuning, **self.of_job
        )
        free_bytes = self.free_bytes()
        if free_bytes is not None and call.need_bytes > free_bytes:
            raise DoesNotFit(
                f"needs {format_bytes(call.need_bytes)} of {'GPU' if call.on_gpu else 'host'} "
                f"memory, and {format_bytes(free_bytes)} is free"
            )
        return call

    def require_within_limit(self, whole: Problem[Any]) -> None:
        """Refuse a peer whose whole problem is over the limit, since peers cannot stream.

        Timing a fraction instead would hide that the whole cannot run.
        """
        need_bytes, limit_bytes = (
            whole.upload_bytes + whole.download_bytes,
            self.memory_limit.limit_bytes,
        )
        if self.device.mode == "gpu" and limit_bytes and need_bytes > limit_bytes:
            raise Unavailable(
                f"it cannot stream, and its arrays take {format_bytes(need_bytes)} where "
                f"--device-memory allows {format_bytes(limit_bytes)}"
            )

    @property
    def _streaming_path(self) -> Memory:
        """The path to stream on. Not `native`, whose copies make new arrays and fill no buffer."""
        return "staged" if self.memory == "native" and self.device.mode == "gpu" else self.memory

    def _streamed(
        self, problem: Problem[Any], rows: Rows, layout: Layout, lanes: Lanes
    ) -> StreamedCall:
        path = self._streaming_path
        return StreamedCall(
            self.device,
            path,
            problem,
            self.program,
            self.tuning,
            rows,
            layout,
            lanes,
            **self.of_job,
        )

    def _fits(self, whole: Problem[Any], free_bytes: int | None) -> bool:
        if any(array.size > MAX_ELEMENTS for array in whole.inputs.values()):
            return False
        try:
            call = Call(self.device, self.memory, whole, self.program, self.tuning, **self.of_job)
        except InputError:  # Its scratch is too large to index.
            return False
        with_inputs = call.need_bytes + whole.upload_bytes * (not call.on_gpu)
        if self.memory_limit.limit_bytes and with_inputs > self.memory_limit.limit_bytes:
            return False
        return free_bytes is None or call.need_bytes <= free_bytes
