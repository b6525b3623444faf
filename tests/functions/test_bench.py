"""`crosskernel.bench` on functions of NumPy and torch."""

import os

import numpy as np
import pytest
import scipy.sparse

import crosskernel
from crosskernel import InputError, on
from crosskernel.devices.host import HostDevice
from crosskernel.functions import arguments, call, devices
from crosskernel.harness.workers.runner import Runner
from crosskernel.model.backend import Hardware
from crosskernel.record.store import load_run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(functions, reference, inputs, **keywords):
    """The rows of one point, by function."""
    result = crosskernel.bench(
        functions, reference=reference, inputs=inputs, check_only=True, quiet=True, **keywords
    )
    return {row["variant"]: row for row in result.rows}


def outcomes(rows):
    return {name: row["outcome"] for name, row in rows.items() if name != "reference"}


def matrix(rows=24, dtype="float32"):
    return np.random.rand(rows, 10).astype(dtype)


def double(x):
    return 2 * x


def forgets_a_column(x):
    y = np.empty_like(x)
    y[:, :-1] = 2 * x[:, :-1]
    return y


def raises(x):
    raise ValueError("no such tile")


def test_a_grid_is_checked_timed_recorded_and_charted(capsys):
    result = crosskernel.bench(
        {"sum": lambda x: x + x, "short": forgets_a_column, "raises": raises},
        reference=double,
        inputs=matrix,
        over={"rows": [8, 600], "dtype": [np.float32, "float64"]},
        work=lambda rows, dtype: 10 * rows,
    )
    rows = {(row["case"], row["variant"]): row for row in result.rows}
    assert len(rows) == 16
    case = "rows=600,dtype=float64"
    right, reference = rows[case, "sum"], rows[case, "reference"]
    assert (right["outcome"], right["dtype"], right["second_input"]) == ("ok", "float64", True)
    assert right["speedup"] == reference["total_s"] / right["total_s"]
    assert right["bytes_per_s"] == pytest.approx(2 * 6000 * 8 / right["compute_s"])
    assert right["flops_per_s"] == pytest.approx(6000 / right["compute_s"])
    assert right["copy_share"] and right["sloc"] == 1
    wrong = rows[case, "short"]
    assert (wrong["outcome"], wrong["rank"], wrong["total_s"]) == ("wrong", None, None)
    assert "(600 of 6,000 are off): the last column, all NaN" in wrong["reason"]
    line = raises.__code__.co_firstlineno + 1
    assert rows[case, "raises"]["reason"] == f"test_bench.py line {line}: ValueError: no such tile"
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.count("Speed-up") == 1 and "Likewise at 3 more points" in printed
    assert "At dtype=float64, " in result.html() and "At rows=600, " in result.html()
    assert crosskernel.load(result.folder).rows == result.rows


def test_cheats_are_wrong():
    kept = {}

    def replays(x):
        if not kept:
            kept["y"] = 2 * x
        return kept["y"]

    def overruns(x):
        y = np.empty(x.size, x.dtype)
        np.lib.stride_tricks.as_strided(y, (x.size + 1,))[:] = np.append(2 * x, 0)
        return y.reshape(x.shape)

    def doubles_in_place(x):
        x *= 2
        return x

    def own_seed():
        return np.random.default_rng(0).random((24, 10))

    cheats = [replays, overruns, doubles_in_place, np.zeros_like]
    rows = check(cheats, double, own_seed)
    assert set(outcomes(rows).values()) == {"wrong"}
    assert rows["replays"]["reason"].startswith("on a second input")
    assert "1 element past the end of the array from empty" in rows["overruns"]["reason"]
    assert "changed its input x" in rows["doubles_in_place"]["reason"]


def test_an_argument_that_the_reference_changes_is_an_output():
    def accumulate(x, total, out):
        total += x
        out[:] = -x

    def inputs():
        return matrix(), matrix(), np.empty((24, 10), "float32")

    def half_done(x, total, out):
        total += x

    rows = check({"same": accumulate, "half": half_done}, accumulate, inputs)
    assert outcomes(rows) == {"same": "checked", "half": "wrong"}
    assert rows["half"]["reason"].startswith("out[")


@pytest.mark.parametrize("view", [np.transpose, lambda x: x[::-2, 1:]], ids=["T", "reversed"])
def test_strides_are_kept(view):
    seen = set()

    def notes(x):
        seen.add(x.strides)
        return 2 * x

    assert outcomes(check([notes], double, lambda: view(matrix()))) == {"notes": "checked"}
    assert seen == {view(matrix()).strides}


def test_a_sparse_product_is_held_to_float64():
    def inputs():
        return scipy.sparse.csr_array(np.random.randn(30, 30).clip(0)), np.random.randn(30)

    functions = {"dense": lambda a, x: a.toarray() @ x, "narrow": lambda a, x: a @ x.astype("f4")}
    rows = check(functions, lambda a, x: a @ x, inputs)
    assert outcomes(rows) == {"dense": "checked", "narrow": "wrong"}
    assert rows["dense"]["second_input"]


def test_several_results_numbers_and_complex_values():
    def reference(x, scale):
        return np.fft.fft(x), float(x.sum() * scale), x.argmax(1)

    def conjugates(x, scale):
        return np.fft.fft(x).conj(), *reference(x, scale)[1:]

    functions = {"same": reference, "conjugates": conjugates, "one": lambda x, scale: x}
    rows = check(functions, reference, lambda: {"x": matrix(), "scale": 3})
    assert outcomes(rows) == {"same": "checked", "conjugates": "wrong", "one": "error"}
    assert "it returned 1 arrays, and the reference 3" in rows["one"]["reason"]


@pytest.mark.parametrize(
    ("given", "outcome"),
    [({}, "wrong"), ({"rtol": 1e-2}, "checked"), ({"rtol": 0, "atol": 3e-3}, "checked")],
)
def test_a_given_tolerance_replaces_the_automatic_one(given, outcome):
    assert outcomes(check({"f": lambda x: 2.002 * x}, double, matrix, **given)) == {"f": outcome}


def test_an_inexact_reference_stays_the_baseline_and_says_so(capsys):
    def cancels(x):
        return (x + 1000) - 1000 + x

    (mine, reference) = crosskernel.bench(double, reference=cancels, inputs=matrix).rows
    assert mine["speedup"] and (reference["outcome"], reference["check_passed"]) == ("ok", True)
    assert "which is not the float64 answer" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"functions": {"reference": double}}, 'two rows would be named "reference"'),
        ({"functions": {"f": matrix()}}, '"f" must be a function'),
        ({"over": {"rows": []}}, 'no value for "rows"'),
        ({"over": {"size": [1]}}, "`inputs` fails at size=1: TypeError"),
        ({"inputs": lambda: 3}, "returned no array"),
        ({"reference": raises}, "the reference fails at default: ValueError"),
        (
            {"reference": lambda x: x + 1e-6 * x, "functions": [np.copy]},
            "untouched input x.*choose",
        ),
        ({"rtol": -1}, "rtol=-1"),
        ({"backward": True}, "for torch functions"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        check(**{"functions": [double], "reference": double, "inputs": matrix} | keywords)


def test_the_users_generator_is_left_as_it_was():
    np.random.seed(5)
    expected = np.random.rand()
    np.random.seed(5)
    check([double], double, matrix)
    assert np.random.rand() == expected


def test_an_isolated_crash_costs_one_row():
    rows = check({"dies": lambda x: os._exit(3)}, lambda x: 2 * x, lambda: matrix(), isolate=True)
    assert "exit status 3" in rows["dies"]["reason"]
    assert (rows["reference"]["outcome"], rows["reference"]["warnings"]) == ("checked", "")


def test_a_spoilt_context_ends_the_run_and_keeps_its_rows(monkeypatch):
    monkeypatch.setattr(Runner, "synchronise", raises)
    result = crosskernel.bench([double, raises], reference=double, inputs=matrix, check_only=True)
    assert [row["outcome"] for row in result.rows] == ["checked", "error"]
    assert "spoilt the CUDA context" in result.rows[1]["reason"]
    assert not load_run(result.folder).complete


def test_torch_in_bfloat16_forward_and_backward():
    torch = pytest.importorskip("torch")

    def cube(slope, written=slice(None)):
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                context.save_for_backward(x)
                return (x.float() ** 3).to(x.dtype)

            @staticmethod
            def backward(context, upstream):
                (x,), gradient = context.saved_tensors, torch.empty_like(upstream)
                gradient[written] = (slope * x.float() ** 2 * upstream)[written].to(x.dtype)
                return gradient

        return Cube.apply

    rows = check(
        {"right": cube(3), "slope": cube(2.9), "short": cube(3, slice(16))},
        lambda x: x**3,
        lambda: torch.randn(24, 10, dtype=torch.bfloat16),
        backward=True,
    )
    assert outcomes(rows) == {"right": "checked", "slope": "wrong", "short": "wrong"}
    assert rows["slope"]["reason"].startswith("x.grad")
    assert "every row from 16 on, all NaN" in rows["short"]["reason"]


def test_torch_is_given_what_numpy_made():
    torch = pytest.importorskip("torch")
    rows = check({"f": on("torch", lambda x: torch.add(x, x))}, double, lambda: matrix().T)
    assert outcomes(rows) == {"f": "checked"}


@pytest.mark.parametrize("resident", [True, False])
def test_arrays_made_on_a_device_rank_by_compute_and_others_by_the_total(monkeypatch, resident):
    """The device is a stand-in, whose memory is the host's but whose transfers are copies."""
    torch = pytest.importorskip("torch")
    from crosskernel.devices.tensors import Native, OnHost

    class Copies(OnHost):
        download = Native.download

        def upload(self, host):
            return super().upload(host).clone()

    class Device(HostDevice):
        def paths(self):
            return "native", "staged"

    def opened(kind, threads):
        return Device("gpu", Hardware(threads), {}, Copies())

    monkeypatch.setattr(devices, "open_device", opened)
    monkeypatch.setattr("crosskernel.functions.reference.open_device", opened)
    monkeypatch.setattr(arguments, "is_on_gpu", lambda array: resident)
    monkeypatch.setattr(call, "is_on_gpu", lambda array: True)
    calls = iter(range(10**6))

    def step(x, total):
        total += x
        return 2 * x

    def tires(x, total):
        return step(x, total) * (next(calls) != 4)

    def inputs():
        return torch.rand(10, 24).bfloat16().T, torch.rand(24, 10)

    result = crosskernel.bench([step, tires], reference=step, inputs=inputs, quiet=True)
    right, wrong, _ = result.rows
    assert (right["outcome"], right["device"], right["second_input"]) == ("ok", "gpu", True)
    assert right["memory"] == (None if resident else "staged")
    assert (right["total_s"] == right["compute_s"]) == (right["upload_s"] is None) == resident
    assert wrong["reason"].startswith("in call 5, result")
