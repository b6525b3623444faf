import pytest

from crosskernel.record.effort import code_sha256, count_sloc, measure_effort
from crosskernel.record.schema import Concept

PYTHON = '''\
"""A module that mentions tl.atomic_add,

over several lines."""

import triton  # tl.atomic_add


@triton.jit
def add(a, n):
    """Déjà vu."""
    # A comment.
    if n > 0 and a:
        tl.atomic_add(a, 1)


def launch(a):
    text = "# kept"
    return add[(1,)](a, text)
'''

CUDA = """\
// __shared__ in a comment.
/* Two
   lines. */
extern "C" __global__ void __launch_bounds__(256) add(float *a, int n) {
  __shared__ float tile[32]; // Trailing.

  for (int i = 0; i < n; ++i)
    if (a[i] > 0) a[i] += 1;
}
"""


FORTRAN = """\
! Doubles a.
subroutine twice(a)  ! In place; it's quick.
  !$omp parallel do
  do i = 1, size(a)
    if (a(i) > 0) a(i) = 2 * a(i)
  end do
  print *, "a!" // "b"
end subroutine
"""


def tokens(name, text):
    effort = measure_effort({name: text}, (), {})
    return effort.kernel_tokens + effort.host_tokens


@pytest.mark.parametrize(
    ("name", "text", "sloc"),
    [
        ("a.py", PYTHON, 8),
        ("a.py", PYTHON.replace("\n", "\r\n"), 8),
        ("a.py", "", 0),
        ("a.py", 'query = """\n# data, not a comment\n"""\n', 3),
        ("a.py", 'def é(): "ééééé"\n', 1),
        ("a.cu", CUDA, 5),
        ("a.c", "/* One. */\n#pragma omp parallel for // Two.\n", 1),
        ("a.F90", FORTRAN, 7),
        ("a.f", "C     One.\nC$OMP PARALLEL\n* Two.\n      CALL F(X) ! Three.\n", 2),
        ("a.jl", "# One.\n#= Two\nlines. =#\nx = 1 // 2\n", 1),
        ("a.cuh", 'char *a = "/*";\nint b;\nchar *c = "*/";\n', 3),
        ("a.cu", "int a; /* one\ntwo */ int b;\n// it's\nint c = 1'000; // it's\n", 3),
    ],
)
def test_only_code_is_counted(name, text, sloc):
    assert count_sloc(name, text) == sloc


def test_marked_functions_and_cuda_files_are_kernel_code():
    effort = measure_effort({"w/a.py": PYTHON, "w/a.cu": CUDA}, ["triton.jit"], {})
    assert (effort.kernel_sloc, effort.host_sloc) == (4 + 5, 4)
    assert measure_effort({"w/a.py": PYTHON}, [], {}).kernel_sloc == 0


def test_a_kernel_may_be_nested_or_have_decorator_arguments():
    text = (
        "def make(k):\n    @other\n    @ti.kernel(x=1)\n    def f():\n        pass\n    return f\n"
    )
    effort = measure_effort({"a.py": text}, ["ti.kernel"], {})
    assert (effort.kernel_sloc, effort.host_sloc) == (4, 2)
    assert effort.host_tokens == 8


def test_both_languages_count_tokens_alike():
    assert tokens("a.py", "a[i] += b << 1.5e-3  # c\n") == 8
    assert tokens("a.cu", "a[i] += b << 1.5e-3f; // c\n") == 8 + 1


def test_docstrings_are_no_tokens_and_an_f_string_is_one():
    assert tokens("a.py", '"""Doc."""\nx = f"{a + b} and {c}"\n') == 3


def test_complexity_sums_over_functions_and_files():
    assert measure_effort({"a.py": PYTHON}, (), {}).complexity == 3 + 1
    assert measure_effort({"a.py": PYTHON, "a.cu": CUDA}, (), {}).complexity == 4 + 3


def test_concepts_are_found_in_code_alone_at_their_own_lines():
    patterns = {"atomics": r"atomic_add", "shared memory": r"^\s*__shared__", "warps": "__shfl"}
    effort = measure_effort({"a.py": PYTHON, "a.cu": CUDA}, (), patterns)
    assert effort.concepts == (
        Concept("atomics", "a.py", (13,)),
        Concept("shared memory", "a.cu", (5,)),
    )


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "same"),
    [
        ("a.f90", FORTRAN, "Doubles a.", "Two\n\n! lines.", True),
        ("a.f90", FORTRAN, "  do i = 1,", "do i=1,", True),
        ("a.f90", FORTRAN, "omp parallel do", "omp simd", False),
        ("a.f90", FORTRAN, '"b"', '"c"', False),
        ("a.f90", FORTRAN, "size(a)\n", "size(a) ", False),
        ("a.pyx", "if a:\n    b()\n    c()\n", "    c", "c", False),
        ("a.c", '#define A "//b" // c\n', "// c", "// d", True),
        ("a.c", '#define A "//b" // c\n', "//b", "//d", False),
    ],
)
def test_a_hash_ignores_only_comments_and_layout(name, text, old, new, same):
    assert (code_sha256({name: text}) == code_sha256({name: text.replace(old, new)})) == same
