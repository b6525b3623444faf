"""What the last release wrote still runs, and still opens."""

import gzip
import json
import shutil

import msgspec
import pytest
from running import RELEASE, benchmark, crosskernel, csv_rows
from support import assert_right

from crosskernel import load
from crosskernel.model.loader import load_workload
from crosskernel.model.problem import shape_class
from crosskernel.record.effort import code_sha256
from crosskernel.record.schema import FORMAT
from crosskernel.record.store import load_run
from crosskernel.record.tuning_cache import Key, load_winner

PATTERNS = ("map", "stencil", "reduction")
RECORDS = ("cpu-run", "cpu-sweep", "cpu-tune", "gpu-run", "gpu-streamed", "gpu-sweep")
OPTIONS = ("--size=tiny", "--backend=numpy", "--report-dir=out")


@pytest.fixture
def copied(tmp_path):
    """Away from this checkout's pyproject.toml, as a user's folders are."""
    return lambda name: shutil.copytree(RELEASE / name, tmp_path / name)


def outcomes(folder):
    return {(row["workload"], row["variant"]): row["outcome"] for row in csv_rows(folder)}


def all_ok(patterns):
    return {(name, variant): "ok" for name in patterns for variant in ("simple", "tuned")}


def test_the_command_runs_its_new_workloads(copied, tmp_path):
    result = crosskernel("run", *map(copied, PATTERNS), *OPTIONS, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert outcomes(tmp_path / "out") == all_ok(PATTERNS)


def test_pytest_runs_its_new_workloads(copied, tmp_path):
    first, *others = map(copied, PATTERNS)
    result = benchmark(*others, *OPTIONS, target=first, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert outcomes(tmp_path / "out") == all_ok(PATTERNS)


@pytest.mark.parametrize("backend", ["cuda", "triton", "taichi"])
@pytest.mark.parametrize("name", PATTERNS)
def test_its_new_workloads_pass_in_the_other_backends(compute, name, backend):
    workload = load_workload(RELEASE / name)
    problem = workload.make(workload.cases["normal"], "tiny", {})
    (implementation,) = workload.implementations([backend])
    assert_right(workload, problem, compute(workload, implementation, problem))


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, key))
    else:
        yield path, value


@pytest.fixture(params=RECORDS)
def record(request, tmp_path):
    packed = RELEASE / "records" / f"{request.param}.json.gz"
    (path := tmp_path / "run.json").write_bytes(gzip.decompress(packed.read_bytes()))
    return path


def test_every_field_of_its_records_survives_loading(record):
    expected = json.loads(record.read_bytes())
    # The migration changes the format's number, and hashes sources as code instead of as text.
    expected["format"] = FORMAT
    for info in expected["implementations"].values():
        info["sha256"] = code_sha256({name: expected["sources"][name] for name in info["files"]})
    opened = dict(leaves(json.loads(msgspec.json.encode(load_run(record)))))
    assert [leaf for leaf in leaves(expected) if leaf not in opened.items()] == []


def test_its_records_give_reports(record):
    stored, result = json.loads(record.read_bytes()), load(record)
    assert len(result.rows) == len(stored["rows"])
    assert "<svg" in result.html()


def test_its_stored_tuning_is_found_for_the_same_source_and_shape(copied):
    (path,) = (folder := copied("tuning")).iterdir()
    stored, workload = json.loads(path.read_bytes()), load_workload(RELEASE / "map")
    (tuned,) = (one for one in workload.implementations(["numpy"]) if one.level == "tuned")
    key = Key(
        source=tuned.key,
        source_sha256=tuned.sources.code_sha256(),
        device=stored["key"]["device"],
        shape_class=shape_class(workload.make(workload.cases["normal"], "tiny", {})),
    )
    assert msgspec.to_builtins(load_winner(key, tuned.sources.text_sha256(), folder)) == stored
