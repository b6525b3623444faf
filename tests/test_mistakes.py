"""The study of six mistakes: its edits apply, and its outcomes are observed."""

import pytest
from msgspec.structs import replace

from crosskernel.record.mistakes import MISTAKES, load_study, save_study
from tools.mistakes.models import models, sources, sources_sha256
from tools.mistakes.study import faults, study


@pytest.mark.parametrize("name", models())
def test_each_mistake_changes_its_program_or_has_a_reason_not_to(name):
    model = models()[name]
    assert {*model.mistakes, *model.impossible} == set(MISTAKES)
    assert all(sources(name, edits) != sources(name) for edits in model.mistakes.values())


@pytest.mark.slow
def test_numpy_catches_an_overrun_and_lets_another_type_pass():
    (numpy,) = study(["numpy"]).models
    assert numpy.mistakes["overrun"].message.startswith("IndexError")
    assert numpy.mistakes["type"].runs == ("right answer",) * 3


def test_a_release_needs_a_current_study_of_every_model(tmp_path):
    path, recorded = tmp_path / "mistakes.json", load_study()
    save_study(replace(recorded, sha256="0", models=recorded.models[1:]), path)
    assert [fault.partition(";")[0] for fault in faults(path)][:2] == [
        "mistakes: stale",
        f"mistakes: not run in cuda: {', '.join(MISTAKES)}",
    ]
    save_study(replace(recorded, sha256=sources_sha256()), path)
    assert not any("stale" in fault for fault in faults(path))
