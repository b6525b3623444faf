import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from crosskernel.harness.workers.pool import Pool
from crosskernel.system.errors import Unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores interrupts, and so would the runs that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test reads or changes the user's stored tuning."""
    folder = tmp_path_factory.getbasetemp() / "homes" / uuid.uuid4().hex
    monkeypatch.setenv("CROSSKERNEL_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data_dir():
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CROSSKERNEL_TEST_DATA", beside))
    if not (folder / "answers.json").is_file():
        pytest.skip("the real data files are absent; set CROSSKERNEL_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def pool():
    """Backends stay out of this process: Taichi would change its arithmetic."""
    with Pool(threads=3) as pool:
        yield pool


@pytest.fixture(scope="session")
def compute(pool):
    """`compute(workload, implementation or peer, problem)` gives outputs, or skips saying why."""

    def compute(*args, **options):
        try:
            return pool.compute(*args, **options)
        except Unavailable as missing:
            pytest.skip(str(missing))

    return compute
