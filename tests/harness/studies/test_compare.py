"""Telling a slower run from a noisy one."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from report import records
from running import assert_refused, crosskernel

from crosskernel.record.statistics import summarise
from crosskernel.record.store import save_run
from crosskernel.report.analysis.comparison import compare


def noisy_run(seed, factor=1.0, rounds=10, scatter=0.025):
    """Each row has an offset of its own, as a process has, and some rounds are disturbed."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(100):
        disturbed = 1 + (rng.random(rounds) < 0.15) * rng.random(rounds) / 5
        samples_s = factor * rng.lognormal(0, scatter) * rng.normal(1, 0.01, rounds) * disturbed
        row = records.cpu("numpy/tuned", 1, case=f"case {number}")
        rows.append(replace(row, total=summarise(samples_s)))
    return records.run(*rows)


def verdicts(before, after):
    return [change.verdict for change in compare(before, after).changes]


def test_noise_is_not_a_change_and_a_quarter_is():
    before = noisy_run(0)
    assert verdicts(before, noisy_run(1)).count("same") >= 95
    slowed = noisy_run(2, 1.25)
    assert verdicts(before, slowed).count("slower") >= 95
    assert verdicts(slowed, before).count("faster") >= 95


def test_a_noisy_machine_raises_the_bar_for_rows_that_did_not_change():
    before, after = (noisy_run(seed, scatter=0.14) for seed in (0, 1))
    found = compare(before, after)
    assert verdicts(before, after).count("slower") <= 5 < verdicts(before, after).count("unclear")
    assert 1.5 < found.noise_ratio < 2.2 and "noisy" in found.warnings[-1]
    assert verdicts(before, noisy_run(1, 4, scatter=0.14)).count("slower") >= 95
    (key,) = after.implementations
    after.implementations[key] = replace(after.implementations[key], sha256="00")
    assert verdicts(before, after).count("slower") >= 20  # An edited row is held only to 1.1.


def test_extrapolated_samples_are_scaled_before_they_are_ranked():
    whole = records.cpu("numpy/tuned", 8)
    part = replace(
        whole, fraction=0.25, total=replace(whole.total, samples_s=(0.004,) * 7, median_s=0.016)
    )
    found = compare(records.run(whole), records.run(part))
    assert found.changes[0].verdict == "slower"
    assert any("extrapolated" in warning for warning in found.warnings)


def test_whatever_else_differs_is_named():
    before, after = records.gpu_run(), records.gpu_run()
    assert compare(before, after).warnings == [
        "Times are extrapolated: clusters photo numpy simple."
    ]
    after.cases[0] = replace(after.cases[0], input_sha256="00")
    key = "clusters/cuda_tuned"
    after.implementations[key] = replace(after.implementations[key], sha256="00")
    after.policy = replace(after.policy, threads=4)
    after.rows.pop()
    text = " ".join(compare(before, after).warnings)
    for words in ("inputs differ", f"sources differ: {key}", "threads 16 → 4", "Only one run has"):
        assert words in text


def test_portability_is_a_harmonic_mean_and_zero_where_unsupported():
    found = compare(records.gpu_run(), records.laptop_run())
    values = {f"{one.row.backend}/{one.row.variant}": one.value for one in found.portability}
    assert values["cuda/tuned"] == values["triton/simple"] == 0
    assert values["taichi/simple"] == pytest.approx(2 / (48 / 3.91 + 1))
    assert not compare(records.gpu_run(), records.gpu_run()).portability


def test_efficiency_is_among_the_rows_that_both_runs_have():
    before = records.run(records.gpu("cuda/tuned", 1, 0.5), records.cpu("numpy/tuned", 10))
    after = replace(records.laptop_run(), rows=[records.cpu("numpy/tuned", 30)])
    assert [one.efficiencies for one in compare(before, after).portability] == [(1, 1)]


def test_a_host_with_slower_transfers_is_named():
    def staging_at(bytes_per_s):
        run = records.gpu_run()
        ceilings = replace(run.machine.gpu.ceilings, staged_bytes_per_s=bytes_per_s)
        gpu = replace(run.machine.gpu, ceilings=ceilings)
        return replace(run, machine=replace(run.machine, gpu=gpu))

    assert "40.0 GB/s → 16.0 GB/s" in compare(staging_at(40e9), staging_at(16e9)).warnings[0]
    assert "GB/s" not in " ".join(compare(staging_at(40e9), staging_at(36e9)).warnings)


def saved(folder, run):
    folder.mkdir()
    save_run(run, folder)
    return folder


def test_the_command_fails_on_a_slower_or_broken_row_but_not_a_peer(tmp_path):
    def run_of(tuned, simple, peer_ms):
        return records.run(tuned, simple, records.cpu("peer/torch", peer_ms))

    tuned, simple = records.cpu("numpy/tuned", 10), records.cpu("numpy/simple", 50)
    before = saved(tmp_path / "a", run_of(tuned, simple, 5))
    slower = saved(tmp_path / "b", run_of(records.cpu("numpy/tuned", 12.5), simple, 50))
    broken = saved(tmp_path / "c", run_of(tuned, records.row("numpy/simple", "wrong"), 5))
    result = crosskernel("compare", before, slower, "--fail-slower=1.1", "--json")
    assert [row["verdict"] for row in json.loads(result.stdout)["rows"]] == [
        "slower",
        "same",
        "slower",
    ]
    assert (result.returncode, result.stderr.count("Failed")) == (1, 1)
    assert crosskernel("compare", before, slower, "--fail-slower=1.3").returncode == 0
    assert crosskernel("compare", before, broken, "--fail-slower=1.3").returncode == 1
    assert_refused(crosskernel("compare", before, slower, "--fail-slower=0.1"), "above 1")


def test_two_machines_are_shown_side_by_side(tmp_path):
    runs = saved(tmp_path / "a", records.gpu_run()), saved(tmp_path / "b", records.laptop_run())
    result = crosskernel("compare", *runs)
    assert result.returncode == 0
    assert "GPU copy ceiling" in result.stdout and "Portability" in result.stdout
    other = saved(tmp_path / "c", records.run(records.cpu("numpy/tuned", 1, case="other")))
    assert_refused(crosskernel("compare", runs[0], other), "no row")


def test_an_extrapolated_row_is_marked_in_every_table(tmp_path):
    rows = [records.cpu("numpy/simple", 50, fraction=0.25, bytes_per_s=1e9), TUNED]
    runs = records.gpu_run(), records.laptop_run()
    folders = [saved(tmp_path / str(n), replace(run, rows=rows)) for n, run in enumerate(runs)]
    lines = crosskernel("compare", *folders).stdout.splitlines()
    marked = [line.split()[2:4] for line in lines if "≈" in line]
    assert marked == [["numpy", "simple"]] * 3


TUNED, SIMPLE = records.cpu("numpy/tuned", 10), records.cpu("numpy/simple", 50)


def failures(before, after):
    return [(c.row.variant, c.verdict) for c in compare(before, after).regressions(1.1)]


@pytest.mark.parametrize("outcome", [None, "unavailable", "checked", "compiled"])
def test_a_row_that_is_no_longer_timed_fails(outcome):
    rest = [records.row("numpy/simple", outcome)] if outcome else []
    before = records.run(TUNED, SIMPLE, records.cpu("peer/torch", 5))
    assert failures(before, records.run(TUNED, *rest)) == [("simple", "lost")]
    assert not failures(records.run(TUNED, *rest), before)


@pytest.mark.parametrize("change", [{"input_sha256": "00"}, {"params": {"k": 3}}])
def test_another_input_fails_and_a_new_parameter_does_not(change):
    before, after = records.run(TUNED), records.run(TUNED)
    before.cases[0] = replace(before.cases[0], params={"k": 2})
    after.cases[0] = replace(after.cases[0], params={"k": 2, "new": 1})
    assert not failures(before, after)
    after.cases[0] = replace(after.cases[0], **change)
    assert failures(before, after) == [("tuned", "incomparable")]


def test_a_simple_file_that_was_also_timed_as_tuned_has_not_vanished():
    twice = replace(SIMPLE, variant="tuned", level="tuned")
    for before in (records.run(SIMPLE, twice), records.run(twice)):
        assert verdicts(before, records.run(SIMPLE)) == ["same"]
    assert verdicts(records.run(SIMPLE, twice), records.run(SIMPLE, TUNED)) == ["same", "faster"]


def test_a_ratio_that_noise_hides_is_unclear():
    def run_of(*samples_s):
        return records.run(replace(TUNED, total=summarise(samples_s)))

    assert verdicts(run_of(1, 1.1, 2, 4, 5), run_of(1, 1.2, 3, 4, 6)) == ["unclear"]


def test_the_command_names_a_row_that_vanished(tmp_path):
    before = saved(tmp_path / "a", records.run(TUNED, SIMPLE))
    after = saved(tmp_path / "b", records.run(TUNED))
    result = crosskernel("compare", before, after, "--fail-slower=1.1")
    assert result.returncode == 1 and "1 lost" in result.stdout
    assert "Only one run has: clusters photo numpy simple." in result.stdout
    assert "numpy simple: it was timed, and the second run lacks it" in result.stderr
