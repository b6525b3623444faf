"""What counts as an implementation's source, and when it has changed."""

import hashlib
import json
from types import SimpleNamespace

import pytest
from reports.records import run

from crosskernel.core.effort import code_sha256, uses_intrinsics
from crosskernel.core.errors import InputError
from crosskernel.core.implementation import describe
from crosskernel.core.winners import Key, load_winner
from crosskernel.harness.provenance import describe_implementation, effort_as_run, stale_sources

FILES = {
    "triton_tuned.py": "from . import narrow, wide\n",
    "narrow.py": "TILE = 1\n",
    "wide.py": "from crosskernel.backends.triton.launcher import Launcher\nfrom . import table\n",
    "table.py": 'GENERATED_BY = "search.py"\n',
    "search.py": "print(1)\n",
}


@pytest.fixture
def tuned(tmp_path):
    (folder := tmp_path / "w").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return describe(folder / "triton_tuned.py", folder)


def edit(implementation, text):
    (implementation.home / "narrow.py").write_text(text)


@pytest.mark.parametrize(
    ("name", "before", "after", "same"),
    [
        (
            "a.py",
            "def f(x):\n    g(x)\n",
            'def f(x):\n  """Why."""\n\n  g(\n x,\n)  # How.\n',
            True,
        ),
        ("a.py", "if x:\n    f()\n    g()\n", "if x:\n    f()\ng()\n", False),
        ("a.py", "x = 'a # b'", "x = 'a # c'", False),
        ("a.py", "x = 1", "x = 1.0", False),
        ("a.cu", "int f() { return 1; }", "// Why.\nint f()\n{\n  return /* one */ 1;\n}\n", True),
        ("a.cu", "#define A 1 + 2\n", "#define A \\\n  1 + 2  // Why.\n", True),
        ("a.cu", "#define A 1 + 2\n", "#define A 1\n+ 2\n", False),
        ("a.cu", "#define F(x) x\n", "#define F (x) x\n", False),
        ("a.cu", "a - -b", "a--b", False),
        ("a.cu", 'asm("a // b");', 'asm("a // c");', False),
    ],
)
def test_only_code_is_hashed(name, before, after, same):
    assert (code_sha256({name: before}) == code_sha256({name: after})) == same


def test_a_record_is_judged_by_the_text_that_it_holds(tuned):
    record = run(
        implementations={tuned.key: describe_implementation(tuned)}, sources=tuned.sources()
    )
    workload = SimpleNamespace(implementations=lambda backends: [tuned])
    edit(tuned, "TILE = 1  # Why.\n")
    assert not stale_sources(record, workload)
    edit(tuned, "TILE = 2\n")
    assert stale_sources(record, workload) == {tuned.key}


def test_tuning_stored_under_the_hash_of_text_is_found_and_then_outlasts_a_comment(tuned, tmp_path):
    """The file's name and text are as the first release wrote them."""
    text = "\0".join(list(FILES.values())[:4])
    old = {"source": tuned.key, "source_sha256": hashlib.sha256(text.encode()).hexdigest()}
    old |= {"device": "d", "shape_class": "x[8]"}
    digest = hashlib.sha256("\0".join(old.values()).encode()).hexdigest()[:16]
    stored = {"format": 1, "key": old, "tuning": {"tile": 32}, "shape": "8", "measured": "2026"}
    (tmp_path / f"w-triton_tuned-{digest}.json").write_text(json.dumps(stored))

    def found():
        return load_winner(Key(**old | {"source_sha256": tuned.sha256()}), tmp_path)

    assert found().tuning == {"tile": 32}
    edit(tuned, "TILE = 1  # Why.\n")
    assert found().tuning == {"tile": 32}
    edit(tuned, "TILE = 2\n")
    assert found() is None


def test_effort_counts_launchers_and_generators_of_the_files_that_run(tuned):
    whole = describe_implementation(tuned)
    assert set(whole.files) == {*(f"w/{name}" for name in FILES), "triton/launcher.py"}
    assert effort_as_run(tuned, []) == ((), None)
    assert effort_as_run(tuned, ["narrow.py"])[1].sloc == whole.effort.sloc - 1
    files, effort = effort_as_run(tuned, ["wide.py"])
    assert (files, effort.sloc) == (("w/triton_tuned.py", "w/narrow.py"), 2)


def test_a_file_that_is_not_there_is_refused(tuned):
    with pytest.raises(InputError, match=r'"wid\.py" \(did you mean "wide\.py"'):
        effort_as_run(tuned, ["wid.py"])
    (tuned.home / "search.py").unlink()
    with pytest.raises(InputError, match=r"GENERATED_BY names search\.py"):
        tuned.sources()


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ("tl.inline_asm_elementwise(asm)", True),
        ("libdevice.fast_cosf(x)", True),
        ("ti.simt.warp.shfl_xor_i32(mask, x, 1)", True),
        ("from taichi.lang.simt import warp", True),
        ('"""No simt here."""\nx = tl.cos(x)  # Nor libdevice.', False),
    ],
)
def test_intrinsics_are_found_in_code_alone(text, used):
    assert uses_intrinsics("a.py", text) == used
