"""Sparing the tests' runs the time that only makes figures precise."""

import os
import pickle
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from crosskernel.harness import after_case
from crosskernel.harness.options import Options
from crosskernel.harness.planning import probe_machine

SAMPLING_CAP_S = 0.05


@contextmanager
def hurried():
    """Rows are sampled briefly, and each device's ceilings are measured once a test session.

    Only `--once=all` runs them again in new processes.
    """
    policy, measure, wants_once = Options.policy, probe_machine._ceilings, after_case.wants_once

    def brief_policy(options):
        return replace(policy(options), sampling_cap_s=SAMPLING_CAP_S)

    def asked_for_once(session, planned):
        return session.options.once == "all" and wants_once(session, planned)

    def remembered_ceilings(worker, say):
        path = Path(os.environ["CROSSKERNEL_TEST_CEILINGS"], worker.target.backend)
        if path.exists():
            return pickle.loads(path.read_bytes())
        if ceilings := measure(worker, say):
            path.write_bytes(pickle.dumps(ceilings))
        return ceilings

    with (
        patch.object(Options, "policy", brief_policy),
        patch.object(after_case, "wants_once", asked_for_once),
        patch.object(probe_machine, "_ceilings", remembered_ceilings),
        patch.object(probe_machine, "_or_compiled", lambda ceilings, pool: ceilings),
    ):
        yield
