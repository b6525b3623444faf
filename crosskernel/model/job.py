"""What an implementation sees.

An implementation is a module `BACKEND_VARIANT.py` in its workload's folder:

    run(job)                computes the outputs from the inputs, which it leaves unchanged. It may
                            return a mapping: arrays that stand for outputs, and further results
                            that the host computed
    scratch(job)            optional: the working arrays that it needs, as Buffers by name. Raises
                            Unavailable, naming its limit, for a shape that it cannot take
    uses_tensor_cores(job)  optional
    unused_files(job)       optional: the names of its files that this problem does not run, which
                            are left out of this case's effort
    TUNABLE                 optional, a literal: {"block": (256, 128, 512)}, the default first
    DTYPES                  optional, a literal: the types that it takes, if not all the workload's
    GPU_ONLY                optional, a literal: True where the backend also runs on a CPU
    OTHER_ALGORITHM         optional, a literal: what a rung does in place of the workload's
                            algorithm, in words. It is timed and checked, but wins nothing
    FORCED_DIFFERENCE       optional, a literal: where its model cannot follow the algorithm that
                            the other backends share, in words. Reports show it beside the row

On Metal and Vulkan, `parts/portable_BACKEND_VARIANT.py` gives these functions instead, if there is
such a file. Its lines count only there.

Outputs and scratch arrive holding anything at all.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Generic

import numpy as np
from numpy.typing import DTypeLike

from ..system.errors import Unavailable
from .backend import Hardware, Transfers
from .problem import Arrays, Buffer, P

_UNTIMED = nullcontext()


@dataclass
class Job(Generic[P]):
    params: P
    shapes: Mapping[str, tuple[int, ...]]  # Of inputs and outputs.
    tuning: Mapping[str, int]
    hardware: Hardware
    transfers: Transfers
    host_inputs: Arrays = field(default_factory=dict)  # For steps that run on the host.
    # Inputs, outputs and scratch on the device, by name. Empty while `scratch` is asked.
    arrays: SimpleNamespace = field(default_factory=SimpleNamespace)
    # `with job.stage("assign"):` marks a part of the work, which one pass times apart.
    stage: Callable[[str], AbstractContextManager[Any]] = lambda name: _UNTIMED
    chunk_rows: int | None = None  # A multiple of 16, so that chunks stay aligned.
    stream: Callable[[tuple[Any, ...]], Iterator[tuple[Any, ...]]] | None = None  # For `chunks`.
    # `job.merge(sums, counts)` replaces partial results with their sums over all ranks, in place.
    merge: Callable[..., None] = lambda *arrays: None
    rank: int = 0
    ranks: int = 1
    longest_shard: int | None = None
    dtypes: Mapping[str, str] = field(default_factory=dict)  # Of inputs and outputs, by name.

    def most_rows(self, name: str) -> int:
        """The most rows of that array in one chunk on any rank. Size scratch arrays for this."""
        rows = self.longest_shard or self.shapes[name][0]
        return min(rows, self.chunk_rows or rows)

    def share(self, count: int) -> range:
        """This rank's part of `range(count)`, which may be empty."""
        return range(count * self.rank // self.ranks, count * (self.rank + 1) // self.ranks)

    def anywhere(self, true_here: bool) -> bool:
        """Whether it is true on any rank."""
        count = np.array([true_here], np.int32)
        self.merge(count)
        return bool(count[0])

    def chunks(self, *arrays: Any) -> Iterator[tuple[Any, ...]]:
        """Walk arrays of equal length together: the map step of a generalised reduction.

        The body adds each chunk to a small partial result. Resident data is one chunk. A streamed
        array is not on the device, so its values can be reached only here.
        """
        if self.stream:
            yield from self.stream(arrays)
        elif self.chunk_rows is None:
            yield arrays
        else:
            for start in range(0, arrays[0].shape[0], self.chunk_rows):
                yield tuple(array[start : start + self.chunk_rows] for array in arrays)

    def fetch(self, array: Any, dtype: DTypeLike = "float32") -> np.ndarray:
        """Wait for a device array and copy it to the host."""
        host = self.transfers.host_array(Buffer(tuple(array.shape), dtype))
        return self.transfers.download(array, host)

    def send(self, host: np.ndarray) -> Any:
        """Copy a host array to a new device array."""
        return self.transfers.upload(np.ascontiguousarray(host))


def blocks(count: int, size: int) -> int:
    """How many blocks of `size` cover `count`."""
    return -(-count // size)


def require_listed(tuning: Mapping[str, int], tunable: Mapping[str, tuple[int, ...]]) -> None:
    """For kernels that are right only at the launch parameters that they declare."""
    for key, values in tunable.items():
        if tuning[key] not in values:
            raise Unavailable(f"{key}={tuning[key]} is not among {sorted(values)}")
