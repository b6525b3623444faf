"""The oracle and the check. The cipher follows the standard step by step, on a byte for each bit,
and shares no derived table, circuit or key schedule with the implementations."""

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, blocks, failed, parallel_for, usable_cores

from . import standard
from .inputs import Params

# The blocks after which a long case repeats. It is a prime, so no kernel's tile divides it.
PERIOD = 262_147
_BATCH = 1 << 14  # Blocks at a time, so that their bits stay in cache.


def cipher(source: np.ndarray, params: Params) -> np.ndarray:
    keys, target = _round_keys(params), np.empty_like(source)

    def share(_: int, start: int, stop: int) -> None:
        for first in range(start * _BATCH, stop * _BATCH, _BATCH):
            target[first : first + _BATCH] = _rounds(source[first : first + _BATCH], keys)

    parallel_for(blocks(len(source), _BATCH), share, usable_cores())
    return target


def oracle(problem: Problem[Params]) -> Arrays:
    """Equal blocks give equal results, so one that repeats its place in the first period is not
    worked out again."""
    source = problem.inputs["source"]
    target, first = np.empty_like(source), cipher(source[:PERIOD], problem.params)
    fresh = np.empty(len(source), bool)
    for start in range(0, len(source), PERIOD):
        given = source[start : start + PERIOD]
        target[start : start + PERIOD] = first[: len(given)]
        fresh[start : start + PERIOD] = given != source[: len(given)]
    target[fresh] = cipher(source[fresh], problem.params)
    return {"target": target}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    got, right, measure = outputs["target"], expected["target"], "blocks that differ"
    if got.shape != right.shape:
        return failed("shape", f"target has shape {got.shape}, expected {right.shape}")
    differs = got != right
    count, at = int(np.count_nonzero(differs)), int(differs.argmax())
    detail = (
        f"block {at:,} is {got[at].tobytes().hex()}, expected {right[at].tobytes().hex()} "
        f"({count:,} of {got.size:,} are off)"
    )
    return Check(count == 0, measure, count, 0, count, detail if count else "")


def _round_keys(params: Params) -> list[np.ndarray]:
    halves, keys = params.key_bits[standard.FIRST_CHOICE].reshape(2, 28), []
    for shift in standard.SHIFTS:
        halves = np.roll(halves, -shift, axis=1)
        keys.append(halves.ravel()[standard.SECOND_CHOICE])
    return keys[::-1] if params.decrypt else keys


def _rounds(source: np.ndarray, keys: list[np.ndarray]) -> np.ndarray:
    bits = np.unpackbits(source.view(np.uint8).reshape(-1, 8), axis=1).T  # A row for each bit.
    left, right = np.split(np.ascontiguousarray(bits[standard.INITIAL]), 2)
    for key in keys:
        left, right = right, left ^ _cipher_function(right, key)
    bits = np.concatenate([right, left])[standard.FINAL]
    return np.packbits(bits.T.ravel()).view(np.int64)


def _cipher_function(right: np.ndarray, key: np.ndarray) -> np.ndarray:
    groups = (right[standard.EXPANSION] ^ key[:, None]).reshape(8, 6, -1)
    outputs = []
    for box, (b1, b2, b3, b4, b5, b6) in zip(standard.BOXES.astype(np.uint8), groups, strict=True):
        row, column = 2 * b1 + b6, 8 * b2 + 4 * b3 + 2 * b4 + b5
        entry = box.take(16 * row + column)
        outputs += [entry // weight & 1 for weight in (8, 4, 2, 1)]
    return np.stack(outputs)[standard.PERMUTATION]
