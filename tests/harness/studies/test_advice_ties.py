"""What advice makes of differences that its evidence cannot support."""

import pytest
from msgspec.structs import replace
from report import records
from report.advising import advice, advice_on, plain_run
from report.swept import size_sweep


@pytest.mark.parametrize(
    ("total_ms", "spread", "verdict"), [(11.5, 0.15, "library"), (11.5, 0, "gpu"), (13, 0.5, "gpu")]
)
def test_noise_does_not_send_a_user_to_write_a_kernel(total_ms, spread, verdict):
    """A library that is 15% behind may tie, and one 30% behind never does."""
    library = records.gpu("peer/torch", total_ms, total_ms - 1, spread)
    assert advice_on(records.gpu("cuda/tuned", 10, 9), library)["verdict"] == verdict


def test_a_gpu_that_only_ties_with_the_cpu_is_not_advised():
    rows = records.gpu("cuda/simple", 10, 1), records.gpu("peer/torch", 10, 1)
    assert advice_on(*rows, records.cpu("numpy/tuned", 10.4))["verdict"] == "cpu"
    assert advice_on(*rows, records.cpu("numpy/tuned", 13))["verdict"] == "library"


def test_a_runner_up_that_is_not_the_next_fastest_says_which_it_ties_with():
    rows = records.gpu("cuda/tuned", 20, 1), records.gpu("taichi/tuned", 30, 1)
    said = advice_on(records.gpu("triton/tuned", 10, 1), *rows)["summary"]
    assert "The runner-up, CUDA tuned" in said and "ties with" not in said
    rows += (records.gpu("taichi/simple", 20.4, 1),)
    said = advice_on(records.gpu("triton/tuned", 10, 1), *rows)["summary"]
    assert "The runner-up, Taichi simple" in said and "which ties with CUDA tuned" in said


def test_no_ratio_is_quoted_between_intervals_that_overlap():
    baseline = replace(records.cpu("numpy/tuned", 20), total=records.timing(20, 0.6))
    said = advice_on(records.gpu("cuda/tuned", 10, 9), baseline)["summary"]
    assert "it is not clearly faster than NumPy tuned" in said


@pytest.mark.parametrize(("native_ms", "loses"), [(30, True), (15, False)])
def test_the_answer_says_if_plain_copies_would_reverse_it(native_ms, loses):
    ours = records.gpu("cuda/tuned", 10, 1, total_native=records.timing(native_ms))
    said = advice_on(ours, records.cpu("numpy/tuned", 20))["summary"]
    assert ("plain copies, the CPU wins" in said) == loses


def test_far_above_the_sweep_the_order_stays_and_no_ratio_is_quoted():
    """The faster row's time grows faster between the last two sizes."""
    run = size_sweep(
        {"cuda/tuned": lambda n: (1, (n / 4**10) ** 2), "triton/tuned": lambda n: (1, n / 4**8)}
    )
    found = advice(4**14, run)
    assert [row["name"] for row in found["ranking"]] == ["CUDA tuned", "Triton tuned"]
    assert "×" not in found["summary"] and found["choice"]["beyond_sizes"]


def test_more_steps_tell_apart_rows_that_their_transfers_hid():
    run = plain_run(
        "kmeans", "rodinia", records.gpu("cuda/tuned", 10, 1), records.gpu("peer/torch", 11, 1.15)
    )
    assert [advice(32_000, run, steps)["verdict"] for steps in (None, 10**5)] == ["library", "gpu"]


@pytest.mark.parametrize(("plain_ms", "name"), [(10.2, "torch"), (20, "torch-padded")])
def test_a_plain_call_is_advised_where_it_ties_with_a_wrapper(plain_ms, name):
    rows = records.gpu("peer/torch-padded", 10, 9), records.gpu("peer/torch", plain_ms, 9)
    assert advice_on(records.gpu("cuda/tuned", 10, 9), *rows)["library"]["name"] == name
