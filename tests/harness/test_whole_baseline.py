"""`--whole-baseline`: no speed-up rests on an extrapolated baseline."""

import pytest
from report.records import MISLABELLED, cpu, gpu

from crosskernel.harness.options import make_options
from crosskernel.harness.planning.baseline import unmeasured_baseline
from crosskernel.harness.session import session_for


@pytest.mark.parametrize(
    ("part", "again"),
    [
        (cpu("numpy/tuned", 110, fraction=0.5), True),
        (cpu("numpy/tuned", 200, fraction=0.5), False),
        (cpu("numpy/tuned", 200, fraction=0.5, unrepresentative=True), True),
        (cpu("peer/lib", 10, fraction=0.5, check=MISLABELLED), False),
        (gpu("cuda/tuned", 10, 1, fraction=0.5), False),
    ],
)
def test_only_a_row_that_may_be_the_baseline_is_measured_again(part, again):
    assert unmeasured_baseline([cpu("openmp/tuned", 100), part]) is (part if again else None)


@pytest.mark.slow
@pytest.mark.parametrize("whole", [False, True])
def test_the_baseline_runs_whole_whatever_the_budget(tmp_path, whole):
    options = make_options(
        backend=["numpy"],
        variant=["simple"],
        size="small",
        peers=False,
        budget_s=0.005,
        whole_baseline=whole,
        report_dir=tmp_path,
    )
    session = session_for(["srad"], options, lambda text: None)
    try:
        session.run_all()
    finally:
        session.pool.close()
    (row,) = session.run.rows
    assert (row.outcome, row.extrapolated) == ("ok", not whole)
