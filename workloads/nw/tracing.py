"""The traceback: a walk on the host, shared by all backends, over the moves that they stored."""

from collections.abc import Mapping

import numpy as np

from crosskernel.kit import Buffer, Job

from .workload import HEIGHT, MOVES, NORTH, PITCH, WEST, WIDTH, Params, pitch_of


def moves_buffer(job: Job[Params], dtype: str = "uint8") -> Buffer:
    """A byte for each cell. A kernel may store them four at a time, as int32."""
    _, rows, _, cols, start = job.host_inputs["pairs"][-1].tolist()
    size = start + rows * pitch_of(cols) * job.params.traceback
    return Buffer((max(size, PITCH) // np.dtype(dtype).itemsize,), dtype)


def trace(job: Job[Params], dtype: str = "uint8") -> Mapping[str, np.ndarray]:
    if not job.params.traceback:
        return {}
    with job.stage("fetch moves"):
        moves = job.fetch(job.arrays.moves, dtype).view(np.uint8).data
    with job.stage("traceback"):
        pairs = job.host_inputs["pairs"][:, [HEIGHT, WIDTH, MOVES]].tolist()
        paths = [_walk(moves, *pair) for pair in pairs]
    lengths = np.array([len(path) for path in paths])
    return {"paths": np.frombuffer(b"".join(paths), np.uint8), "path_lengths": lengths}


def _walk(moves: memoryview, row: int, col: int, start: int) -> bytes:
    path, pitch = bytearray(), pitch_of(col)
    while row and col:
        move = moves[start + (row - 1) * pitch + col - 1]
        path.append(move)
        row -= move != WEST
        col -= move != NORTH
    return bytes([NORTH] * row + [WEST] * col) + path[::-1]
