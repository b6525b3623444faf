"""Working in blocks, on several threads, and stopping early change no finding."""

import numpy as np
import pytest

from crosskernel.model.checks import blocks, elements, sensitivity
from crosskernel.system import threads

SIZE = 9 * blocks.BLOCK + 5


@pytest.fixture(params=[1, 16], autouse=True)
def cores(request, monkeypatch):
    for module in (blocks, elements, threads):
        monkeypatch.setattr(module, "usable_cores", lambda: request.param)


@pytest.fixture
def values():
    return np.random.default_rng(0).standard_normal(SIZE)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_the_last_element_counts(values, dtype):
    values[-1] = -64
    array = blocks.copy_as(values, dtype)
    assert array.tobytes() == values.astype(dtype).tobytes()
    assert not blocks.has_nan(array)
    assert sensitivity.largest(array) == 64
    array[-3:-1] = np.inf, np.nan
    assert blocks.has_nan(array)
    assert sensitivity.largest(array) == 64


def test_stopping_early_keeps_the_verdict_and_close_counts_everything(values):
    got = values.astype(np.float32)
    assert elements.compare_closely("y", got, values, 1e-4, verdict_only=True).passed
    got[-1] += 1
    assert not elements.compare_closely("y", got, values, 1e-4, verdict_only=True).passed
    got[:: blocks.BLOCK] += 1
    assert elements.close("y", got, values, 1e-4).mismatches == 11


def test_an_element_that_the_floor_excuses_hides_no_later_one(values):
    values[0] = 0
    got = values.astype(np.float32)
    got[0] = 1e-7
    assert elements.compare_closely("y", got, values, 1e-4, verdict_only=True).passed
    got[1 + blocks.BLOCK * 8] += 1
    assert not elements.compare_closely("y", got, values, 1e-4, verdict_only=True).passed


def test_inputs_are_moved_by_one_stream_on_any_number_of_cores():
    moved = sensitivity._run(dict, {"a": np.ones(SIZE), "b": np.ones(7)}, 1e-3, seed=3)
    reach = 1e-3 * np.sqrt(3)
    wanted = np.random.default_rng([3, 1]).uniform(1 - reach, 1 + reach, SIZE + 7)
    assert np.array_equal(np.concatenate([moved["a"], moved["b"]]), wanted)
