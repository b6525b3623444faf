"""A run ignores a first kernel that fails, so only this shows that it works."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from support import first_kernel_result

from crosskernel.system.errors import Unavailable


@pytest.mark.parametrize("name", ["cuda", "triton", "taichi"])
def test_the_first_kernel_runs(name):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
        try:
            mode, first = elsewhere.submit(first_kernel_result, name).result()
        except Unavailable as missing:
            pytest.skip(str(missing))
    assert (first > 0) == (mode != "compiler")
