"""Building and calling C, with each compiler that is installed."""

import shutil

import numpy as np
import pytest

from crosskernel.kit import OpenMP, Unavailable, dtypes
from crosskernel.launchers.c_compiler import CACHE_VARIABLE, CompileError
from crosskernel.model.backend_catalogue import find_backends

SOURCE = """
#include <stdint.h>
#include "twice.h"
static int hidden(void) { return 1; }
double total(int rows, const T x[rows][2], int16_t start, float *restrict doubled) {
  double sum = start;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < rows; ++i) sum += doubled[i] = TWICE(x[i][0] + x[i][1]);
  return sum;
}
"""
X, OUT = np.arange(6.0).reshape(3, 2), np.empty(3, np.float32)


@pytest.fixture(params=["gcc", "clang"])
def beside(request, tmp_path, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("CC", request.param)
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    try:
        assert request.param in find_backends()["openmp"].open(1).versions
    except Unavailable as missing:
        pytest.skip(str(missing))
    (tmp_path / "k.c").write_text(SOURCE)
    (tmp_path / "twice.h").write_text("#define TWICE(x) (2 * (x))\n")
    return str(tmp_path / "k.py")


def test_arguments_are_checked_against_the_declaration(beside):
    total = OpenMP(beside)(T="double").total
    assert total(np.int64(3), X, 1, OUT) == 31
    for arguments, cause in [
        ((3, X.astype(np.float32), 1, OUT), "an array of float32"),
        ((3, X.T, 1, OUT), "a strided array"),
        ((3.0, X, 1, OUT), "was given 3.0"),
        ((3, X, 40_000, OUT), "which it cannot hold"),
        ((3, X, 1, np.broadcast_to(OUT, 3)), "a read-only array"),
        ((3, X, 1, np.float32(1)), "a value of type float32"),
        ((3, X, 1), "takes 4 arguments, not 3"),
    ]:
        with pytest.raises(TypeError, match=cause):
            total(*arguments)
    with pytest.raises(AttributeError, match="no function hidden"):
        OpenMP(beside)(T="double").hidden()


def test_an_edited_header_is_built_again_and_its_error_has_the_compilers_line(beside, tmp_path):
    assert OpenMP(beside)(T="double").total(3, X, 0, OUT) == 30
    (tmp_path / "twice.h").write_text("\nint broken = missing;\n#define TWICE(x) x\n")
    with pytest.raises(CompileError, match=r"^twice\.h:2:\d+: error: .*missing"):
        OpenMP(beside)(T="double").total(3, X, 0, OUT)


def test_with_no_compiler_it_is_unavailable_with_a_remedy(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(Unavailable, match=r"no C compiler was found \(no-such-compiler\); to mend"):
        find_backends()["openmp"].open(1)


CONVERTS = """
#include <halves.h>
void widened(const T* from, float* to, int count) {
  for (int i = 0; i < count; ++i) to[i] = widen(from[i]);
}
void narrowed(const float* from, T* to, int count) {
  for (int i = 0; i < count; ++i) to[i] = narrow(T, from[i]);
}
"""


@pytest.mark.parametrize("dtype", dtypes.HALVES)
@np.errstate(all="ignore")
def test_every_half_is_widened_and_rounded_as_numpy_does(beside, tmp_path, dtype):
    def assert_same(got, expected):
        bits, numbers = f"u{got.itemsize}", ~np.isnan(expected)
        assert np.array_equal(np.isnan(got), ~numbers)
        assert np.array_equal(got.view(bits)[numbers], expected.view(bits)[numbers])

    (tmp_path / "k.c").write_text(CONVERTS)
    kernels = OpenMP(beside)(T=dtypes.to_c(dtype))
    halves, floats = np.arange(1 << 16, dtype=np.uint16).view(dtype), np.empty(1 << 16, np.float32)
    kernels.widened(halves, floats, len(halves))
    assert_same(floats, halves.astype(np.float32))
    # Each tie between two halves, the floats on either side of it, and any bits at all.
    ties = (floats[:-1].astype(float) / 2 + floats[1:] / 2).astype(np.float32).view(np.uint32)
    anything = np.random.default_rng(0).integers(2**32, size=1 << 16, dtype=np.uint32)
    nearby = np.concatenate([ties - 1, ties, ties + 1, anything]).view(np.float32)
    floats = np.concatenate([floats, nearby, np.float32([65519.996, 65520, 3.4e38])])
    kernels.narrowed(floats, rounded := np.empty(len(floats), dtype), len(floats))
    assert_same(rounded, floats.astype(dtype))
