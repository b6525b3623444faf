"""What a run does before its first row, and for rows that cannot start."""

from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from crosskernel.devices.gpu import find_gpu
from crosskernel.harness import session as sessions
from crosskernel.harness.options import make_options
from crosskernel.harness.row import RowMeasurement
from crosskernel.record.schema import NEEDS_GPU
from crosskernel.system.errors import Unavailable


def session_on(tmp_path, **options):
    options = make_options(backend=["numpy"], report_dir=tmp_path / "r", **options)
    return sessions.session_for(["kmeans"], options, lambda text: None)


def test_no_worker_competes_with_the_timed_reading_of_a_file(tmp_path, monkeypatch):
    np.save(path := tmp_path / "points.npy", np.random.default_rng(0).random((50, 2)))
    session, prepare, running = (
        session_on(tmp_path, inputs=[path], check_only=True),
        sessions.PreparedCase,
        [],
    )

    def watched(*args):
        running.append(len(session.pool.workers))
        return prepare(*args)

    monkeypatch.setattr(sessions, "PreparedCase", watched)
    with closing(session):
        session.turn_to(session.planned_rows[0])
        assert running == [0] and session.pool.workers


@pytest.mark.skipif(bool(find_gpu()), reason="needs a machine without a GPU")
def test_no_install_is_advised_for_a_peer_that_needs_a_gpu(tmp_path):
    worker = Mock(**{"opened.side_effect": Unavailable("no torch", "pip install torch")})
    planned = {one.variant: one for one in session_on(tmp_path).planned_rows}
    anywhere, gpu_only = (
        RowMeasurement(planned[name], Mock(), worker, "native", print).run()
        for name in ("torch", "flashlib")
    )
    assert anywhere.remedy and not gpu_only.remedy and gpu_only.reason.startswith(NEEDS_GPU)
