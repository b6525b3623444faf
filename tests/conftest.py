import os
import re
import signal
import uuid
from pathlib import Path

import pytest
from hurry import hurried
from hypothesis import settings

from crosskernel.devices.gpu import find_gpu
from crosskernel.harness.workers.pool import Pool
from crosskernel.model.implementation import Peer
from crosskernel.system.errors import Unavailable

collect_ignore = ["release"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores interrupts, and so would the runs that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def listed_in(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return re.compile("|".join(line for line in lines if line and not line.startswith("#")))


SLOW, THOROUGH = listed_in("slow.txt"), listed_in("thorough.txt")


def exercises_a_gpu_backend(item):
    reasons = [mark.kwargs.get("reason") for mark in item.iter_markers("skipif")]
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return (
        re.search("cuda|triton|taichi|torch|cupy|gpu|^tests/backends/", item.nodeid)
        or "needs an NVIDIA GPU" in reasons
        or any(isinstance(value, Peer) and value.arrays != "numpy" for value in values)
    )


@pytest.hookimpl(tryfirst=True)  # Before -m reads the markers.
def pytest_collection_modifyitems(config, items):
    spared = not (find_gpu() or config.option.markexpr)
    for item in items:
        if thorough := THOROUGH.search(item.nodeid):
            item.add_marker("thorough")
        if thorough or SLOW.search(item.nodeid):
            item.add_marker("slow")
        if exercises_a_gpu_backend(item):
            item.add_marker("gpu")
        if spared and item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip("slow without a GPU; give -m slow to run it"))


@pytest.fixture(scope="session", autouse=True)
def hurry(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, hurried():
        patch.setenv("CROSSKERNEL_TEST_CEILINGS", str(tmp_path_factory.mktemp("ceilings")))
        yield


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
