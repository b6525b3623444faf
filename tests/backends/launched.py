"""Checks of Taichi's TaichiLauncher, in a process of their own. On a GPU if there is one."""

from unittest.mock import patch

import numpy as np
import pytest
import taichi as ti
import torch

from crosskernel.launchers.taichi import TaichiLauncher
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.system.modules import import_file

Array = ti.types.ndarray()


def start():
    return "cuda" if find_backends()["taichi"].open(2).mode == "gpu" else "cpu"


@ti.kernel
def mix(
    scale: ti.template(), source: Array, low: ti.i32, target: Array, high: ti.u32, tiny: ti.f64
):
    for i in ti.grouped(source):
        target[i] = scale * ti.f64(source[i]) + low + ti.f64(high) + tiny * source.shape[0]


class Counted:
    """The kernel, counting the calls that go the long way."""

    def __init__(self):
        self._primal, self.calls = mix._primal, 0

    def __call__(self, *arguments):
        self.calls += 1
        mix(*arguments)


def as_tensor(host):
    return torch.from_numpy(host).to(DEVICE)


def as_ndarray(host):
    array = ti.ndarray(getattr(ti, host.dtype.name), host.shape)
    array.from_numpy(host)
    return array


def assert_mixes(launch, convert, shape, dtype="float32", scale=2, low=-3):
    host = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    target, high, tiny = convert(np.zeros(shape)), 2**32 - 1, 1 + 2.0**-18
    launch(scale, convert(host), np.int64(low), target, high, tiny)
    ti.sync()
    got = target.to_numpy() if convert is as_ndarray else torch.as_tensor(target).cpu().numpy()
    assert np.array_equal(got, scale * host.astype(float) + low + high + tiny * shape[0])


def check_later_calls_skip_taichis_own_and_take_new_arguments():
    for convert in (as_tensor, as_ndarray):
        launch = TaichiLauncher(kernel := Counted())
        for low, size in enumerate((5, 700, 1)):
            assert_mixes(launch, convert, (size,), low=-low)
        assert kernel.calls == 1


def check_each_template_type_and_rank_gets_its_own_form():
    launch = TaichiLauncher(kernel := Counted())
    forms = [((4,), "float32", 2), ((4,), "float32", 3), ((4,), "int32", 2), ((2, 3), "int32", 2)]
    for form in forms * 2:
        assert_mixes(launch, as_tensor, *form)
        assert_mixes(launch, as_ndarray, *form)
    assert kernel.calls == 2 * len(forms)


def check_vectors_and_pythons_own_types_arrive():
    @TaichiLauncher
    @ti.kernel
    def report(target: Array, pair: ti.types.vector(2, ti.i32), whole: int, real: float):
        target[0], target[1], target[2], target[3] = pair[0], pair[1], whole, real

    target = as_tensor(np.zeros(4))
    for first, second, whole, real in ([1, 2, 3, 4], [-5, 6, -7, 0.5]):
        report(target, (first, second), whole, real)
        ti.sync()
        assert target.tolist() == [first, second, whole, real]


def check_other_arguments_go_to_taichi():
    launch = TaichiLauncher(kernel := Counted())
    for _ in range(2):
        assert_mixes(launch, np.copy, (4,))
    assert kernel.calls == 2
    assert_mixes(launch, as_tensor, (4,))
    source, target = as_tensor(np.zeros(8, np.float32)), as_tensor(np.zeros(8))
    with pytest.raises(ValueError, match="contiguous"):
        launch(2, source[::2], 0, target, 0, 0)
    with pytest.raises(ti.TaichiSyntaxError, match="missing"):
        launch(2, source, 0, target, 0)
    with pytest.raises(TypeError):
        launch(2, source, 0.5, target, 0, 0)


def check_another_version_keeps_the_kernel_and_touches_none_of_it():
    kernel = object()
    with patch.object(ti, "__version__", (1, 8, 0)):
        assert TaichiLauncher(kernel) is kernel


def check_it_outlives_a_restart():
    launch = TaichiLauncher(kernel := Counted())
    for _ in range(2):
        assert_mixes(launch, as_tensor, (4,))
        assert_mixes(launch, as_tensor, (4,))
        start()
    assert kernel.calls == 2


def check_what_it_cannot_pass_is_refused():
    @ti.kernel
    def of_vectors(points: ti.types.ndarray(ti.math.vec3)):
        pass

    @ti.kernel
    def returning() -> ti.i32:
        return 1

    with pytest.raises(TypeError, match="of_vectors: a TaichiLauncher cannot pass argument 1"):
        TaichiLauncher(of_vectors)
    with pytest.raises(TypeError, match="cannot return"):
        TaichiLauncher(returning)


def check_it_accepts_every_kernel_that_uses_it():
    """Without a GPU, nothing else imports the tuned variants."""
    for name in built_in():
        assert import_file(find_workload(name).folder / "taichi_tuned.py").run


if __name__ == "__main__":
    DEVICE = start()
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
            print(name)
