import json

import pytest

from crosskernel.core.errors import InputError
from crosskernel.core.files import replacing
from crosskernel.core.record import FORMAT, Run
from crosskernel.core.store import load_run, save_run
from crosskernel.harness.machine import describe_machine
from crosskernel.harness.options import make_options


@pytest.fixture
def saved(tmp_path):
    policy = make_options().policy()
    run = Run(version="0", started="", command="", policy=policy, machine=describe_machine())
    save_run(run, tmp_path)
    assert load_run(tmp_path) == run
    return tmp_path / "run.json"


def test_a_truncated_record_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole"):
        load_run(saved)


def test_a_newer_format_is_refused(saved):
    saved.write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer"):
        load_run(saved)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(saved) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
