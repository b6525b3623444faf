"""DES in ECB mode: bit permutations and table look-ups. It is a benchmark, and protects nothing."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.kit import Arrays, Buffer, Case, InputError, Problem, Rows, Work, empty, replacing

from . import standard
from .inputs import BLOCK_BYTES, Params, padding_bytes, read_blocks
from .reference import PERIOD, check, cipher, oracle

__all__ = ["Params", "check", "oracle", "standard"]

TITLE = "DES"
PATTERN = "bit permutations and table look-ups"
RESEMBLES = {"bit manipulation": "large"}
EQUALITY = "Every block is exactly what the standard's steps give, followed bit by bit."
ROWS = Rows("map", ("source", "target"))
BENCHMARK = {"key": "133457799BBCDFF1"}
LADDERS = {"cuda": ["simple", "replicated", "tuned"]}

_OPERATIONS_PER_BLOCK = 16 * 8 * 4  # For each box of each round: a shift, the key, a load, a sum.
_LEAST_BLOCKS = 1 << 19  # Of a part: a tile for each of 16 threads.
_FRESH_EVERY = 1024  # Blocks, on average, where a long case repeats.


def message(source: np.ndarray, params: Params) -> Problem[Params]:
    """No grid can be empty, so an empty message is given a block, whose result is not kept."""
    count = len(source)
    return Problem(
        inputs={"source": source if count else np.zeros(1, np.int64)},
        outputs={"target": Buffer((max(count, 1),), "int64")},
        params=params,
        shape=f"{count:,} block{'s' * (count != 1)}",
        context={"kept_bytes": BLOCK_BYTES * count},
    )


def random_blocks(params: Params, rng: np.random.Generator, blocks: int) -> Problem[Params]:
    source = empty((blocks,), "int64")
    period = np.frombuffer(rng.bytes(BLOCK_BYTES * min(blocks, PERIOD)), "<i8")
    for start in range(0, blocks, PERIOD):
        source[start : start + PERIOD] = period[: blocks - start]
    if blocks > PERIOD:  # Otherwise a kernel could encrypt one period, and copy it.
        fresh = rng.integers(PERIOD, blocks, 1 + blocks // _FRESH_EVERY)
        source[fresh] = np.frombuffer(rng.bytes(BLOCK_BYTES * len(fresh)), "<i8")
    note = f"most random blocks repeat after {PERIOD:,}, which lets the oracle cover every one"
    return dataclasses.replace(message(source, params), notes=(note,) * (blocks > PERIOD))


CASES = (
    Case(
        "large",
        "A message long enough to fill any GPU",
        random_blocks,
        {"full": {"blocks": 2**26}, "small": {"blocks": 2**19}, "tiny": {"blocks": 5_003}},
    ),
    Case(
        "small",
        "A message so short that launches and transfers take most of the time",
        random_blocks,
        {"full": {"blocks": 2**18}, "small": {"blocks": 2**16}, "tiny": {"blocks": 77}},
    ),
)


def work(problem: Problem[Params]) -> Work:
    if not problem.context["kept_bytes"] and problem.params.padding == "none":
        raise InputError("an empty file without padding leaves nothing to time; give a longer one")
    count = len(problem.inputs["source"])
    return Work(
        2 * BLOCK_BYTES * count,
        _OPERATIONS_PER_BLOCK * count,
        item_name="blocks",
        items_per_step=count,
        integer=True,
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    source = problem.inputs["source"]
    return message(source[: max(_LEAST_BLOCKS, round(len(source) * fraction))], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The same bits flip in every block, so blocks that repeat still do."""
    flips = rng.integers(1, 2**63)
    return dataclasses.replace(problem, inputs={"source": problem.inputs["source"] ^ flips})


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    """Padding is judged here, from the last block alone, before any backend is started."""
    if len(paths) != 1:
        raise InputError(f"des takes one file, not {len(paths)}; run it once for each")
    (path,) = paths
    source = read_blocks(path, params)
    kept_bytes = source.nbytes
    if params.decrypt and params.padding == "pkcs7":
        kept_bytes -= padding_bytes(cipher(source[-1:], params).tobytes(), path)
    return dataclasses.replace(message(source, params), context={"kept_bytes": kept_bytes})


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    result = _result(problem, outputs)
    return {"bytes": len(result), "sha256": hashlib.sha256(result).hexdigest()}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(_result(problem, outputs))


def _result(problem: Problem[Params], outputs: Arrays) -> memoryview:
    return outputs["target"].view(np.uint8).data[: problem.context["kept_bytes"]]
