"""What running a row once costs. Planted delays show what a row pays for, and what it does not."""

import shutil

import pytest
from msgspec.structs import replace
from running import PLANTED

from crosskernel.harness import after_case
from crosskernel.harness.fresh import once
from crosskernel.harness.options import make_options
from crosskernel.harness.session import session_for
from crosskernel.record.store import load_run
from crosskernel.system.errors import InputError

pytestmark = pytest.mark.slow

WANTS_ONCE = after_case.wants_once  # As it is before the tests' runs are hurried.
DELAY_S = 0.5
RIGHT = 'def run(job):\n    return {"y": job.arrays.x * 1e-6}\n'
FILES = {
    # The workload imports this too, as an oracle may, so the shared worker has it already.
    "slow_library.py": f"import time\ntime.sleep({DELAY_S})\n",
    "busy_library.py": (
        "import time\nprint('a banner', flush=True)\nend_s = time.thread_time() + 0.2\n"
        "while time.thread_time() < end_s:\n    pass\n"
    ),
    "scaled/numpy_simple.py": RIGHT,
    "scaled/numpy_imports.py": f"import slow_library\n{RIGHT}",
    "scaled/numpy_reimports.py": f"import slow_library\n{RIGHT}",
    # It is right only in a worker that another row has used.
    "scaled/numpy_zdepends.py": (
        "import sys\ndef run(job):\n"
        "    warm = any(name.endswith('numpy_simple') for name in sys.modules)\n"
        '    return {"y": job.arrays.x * 1e-6 * warm}\n'
    ),
    "scaled/peers.py": (
        f"from crosskernel.kit import Peer\n{RIGHT}"
        "PEERS = [Peer('library', 'numpy', run, ('busy_library',))]\n"
    ),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("once")
    (folder / "scaled").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    shutil.copy(PLANTED / "workload.py", folder / "scaled")
    with (folder / "scaled" / "workload.py").open("a") as workload:
        workload.write("\nimport slow_library\n")
    options = make_options(backend=["numpy"], variant=["all"], once="all", report_dir=folder / "r")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder))
        session = session_for([str(folder / "scaled")], options, lambda text: None)
        try:
            session.run_all()
        finally:
            session.pool.close()
    return {row.variant: row for row in load_run(folder / "r").rows}


def test_a_row_pays_for_its_imports_whoever_made_them_before(rows):
    assert rows["imports"].once.first_call_s > DELAY_S
    assert rows["reimports"].once.first_call_s > DELAY_S


def test_a_row_does_not_pay_for_the_workloads_imports(rows):
    assert 0 < rows["simple"].once.first_call_s < DELAY_S
    assert rows["simple"].once.start_s == rows["imports"].once.start_s > 0


def test_a_peer_pays_for_its_library(rows):
    assert rows["library"].once.start_s > 0.2 + rows["simple"].once.start_s / 2


def test_a_wrong_call_has_no_cost_and_the_row_keeps_its_result(rows):
    row = rows["zdepends"]
    assert (row.outcome, row.once) == ("ok", None)
    assert any("new process: it was wrong" in warning for warning in row.warnings)


def test_a_part_of_the_problem_is_not_run_once(rows):
    assert once.can_run_once(rows["simple"])
    assert not once.can_run_once(replace(rows["simple"], fraction=0.5))


def test_the_new_process_compiles_again(tmp_path, monkeypatch):
    calls, compiler = tmp_path / "calls", shutil.which("cc") or pytest.skip("needs a C compiler")
    wrapper = tmp_path / "compile.sh"
    wrapper.write_text(f'echo "$@" | grep -c -e -DT= >> {calls}; exec {compiler} "$@"')
    monkeypatch.setenv("CC", f"sh {wrapper}")
    options = make_options(
        backend=["openmp"], size="tiny", peers=False, once="all", report_dir=tmp_path / "r"
    )
    session = session_for([str(PLANTED.with_name("typed"))], options, lambda text: None)
    try:
        session.run_all()
    finally:
        session.pool.close()
    (row,) = session.run.rows
    assert row.once.compile_cache == "cold"
    assert calls.read_text().count("1") == 2  # In the shared worker, and in the new process.


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["photo"]),
        ({"once": "all"}, ["photo", "rodinia"]),
        ({"once": "none"}, []),
        ({"once": "all", "in_process": True}, []),
    ],
)
def test_the_cases_that_are_run_once(options, expected):
    session = session_for(["kmeans"], make_options(backend=["numpy"], **options), print)
    chosen = [*{p.case_name: None for p in session.planned_rows if WANTS_ONCE(session, p)}]
    assert chosen == expected


def test_no_more_steps_are_under_way_than_allowed():
    events = []

    def begin(number):
        events.append(f"+{number}")
        return lambda: events.append(f"-{number}")

    once._overlap(map(begin, range(3)), 2)
    assert events == ["+0", "+1", "-0", "+2", "-1", "-2"]


def test_an_unknown_choice_is_refused():
    with pytest.raises(InputError, match="--once"):
        make_options(once="every")
