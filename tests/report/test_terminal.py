import io

import pytest
from msgspec.structs import replace
from report.records import MISLABELLED, case, cpu, gpu, gpu_run, laptop_run, row, run, timing
from rich.console import Console

from crosskernel.record.schema import Once
from crosskernel.report import Recorded, print_summary
from crosskernel.report.analysis.brief import in_brief
from crosskernel.report.analysis.standings import all_standings


def printed(record, recorded=(), encoding="utf-8", width=200):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_summary(record, Console(file=file, width=width, color_system=None), recorded)
    file.seek(0)
    return file.read()


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252", "cp437"])
def test_it_fits_80_columns_in_any_encoding(encoding):
    text = printed(gpu_run(), encoding=encoding) + printed(laptop_run(), encoding=encoding)
    assert max(map(len, text.splitlines())) <= 80
    assert "?" not in text
    (line,) = [x for x in text.splitlines() if x.startswith("10") and "NumPy simple" in x]
    assert "≈9.40 s" in line or "~9.40 s" in line


def test_a_narrow_ascii_console_still_gets_a_summary():
    assert max(map(len, printed(gpu_run(), encoding="ascii", width=40).splitlines())) <= 40


def test_a_name_is_neither_markup_nor_an_escape_sequence():
    text = printed(run(cpu("numpy/tuned", 1, case="[/b]:smile:\x1b[2J点.csv")), encoding="ascii")
    assert "[/b]:smile: [2J?.csv" in text


def test_a_remedy_is_printed_whole():
    assert "\n  pip install 'crosskernel[peers]'\n" in printed(laptop_run())


def test_the_recorded_run_is_added_apart_and_changes_nothing_local():
    local = printed(laptop_run())
    both = printed(laptop_run(), [Recorded(gpu_run(), frozenset({"clusters/cuda_tuned"}))])
    assert both.startswith(local)
    added = both.removeprefix(local)
    assert "Recorded on another machine: Example GPU 80GB" in added
    assert "Stale" in added and "× as fast" not in added.split("stream")[0]
    assert len(added.splitlines()) < 16


def once(total_s):
    return Once(start_s=total_s / 2, load_s=0, first_call_s=total_s / 2)


def brief(*rows):
    return in_brief(all_standings(run(*rows))[0])


def test_the_main_jobs_summary_fits_70_lines():
    def on_gpu(name, ms, **fields):
        return gpu(name, ms, ms / 3, once=once(12.5), total_native=timing(3 * ms), **fields)

    photo = [
        *(on_gpu(f"{b}/tuned", 1.25) for b in ("cuda", "triton", "taichi")),
        *(on_gpu(f"{b}/simple", 20) for b in ("cuda", "triton", "taichi", "openacc")),
        cpu("openmp/tuned", 11, compile_cache="cold", once=once(0.9)),
        cpu("openmp/simple", 140),
        cpu("numpy/tuned", 170),
        cpu("numpy/simple", 9400, fraction=0.25),
        cpu("peer/scikit-learn", 94),
        *(on_gpu(f"peer/{name}", 30) for name in ("torch", "torch-compile")),
        *(on_gpu(f"peer/{name}", 9, check=MISLABELLED) for name in ("flashlib", "flash-kmeans")),
    ]
    lines = printed(run(*photo, *(replace(one, case="rodinia") for one in photo))).splitlines()
    assert len(lines) <= 68  # pytest adds a rule and the report's path.
    assert sum(line.split()[1:3] == ["flash-kmeans!", "GPU"] for line in lines) == 2
    assert "Native Compute Once Speed-up" in " ".join(lines[2].split())


def test_what_could_not_run_is_said_once_and_a_failure_names_its_case():
    rows = laptop_run().rows
    wrong = row("numpy/tuned", "wrong", case="other", check=MISLABELLED)
    again = [replace(one, case="other") for one in rows if one.source != wrong.source]
    text = " ".join(printed(run(*rows, *again, wrong)).split())
    for words in ("CUDA compiled but did not run", "torch is not installed", "it needs a GPU"):
        assert text.count(words) == 1
    assert "Failed: NumPy tuned in other gave a wrong answer: 4,912 mismatches" in text


def test_a_tie_is_said_once_with_the_speed_up_over_the_cpu():
    compiled = cpu("openmp/tuned", 80, compile_cache="cold")
    first, *rest = brief(gpu("cuda/tuned", 10, 1), gpu("triton/tuned", 10, 1), compiled)
    assert first.startswith("CUDA tuned and Triton tuned tie for fastest; with transfers")
    assert "is 8.00× as fast as the CPU's best" in first and "no compiled" not in first
    assert not any("tie" in text for text in rest)
    assert "no compiled CPU row ran" in brief(gpu("cuda/tuned", 10, 1), cpu("numpy/tuned", 80))[0]


def test_of_a_wide_tie_the_row_that_computes_fastest_is_quoted():
    rows = [gpu(f"cuda/step{n}", 16 + n, 0.8) for n in range(3)]
    said = brief(*rows, gpu("cuda/tuned", 19, 0.2), gpu("peer/lib", 17, 0.4))
    assert said[0].startswith("CUDA tuned and 3 others tie for fastest")
    assert "in kernels alone is 2.00× as fast" in said[1]


def test_a_library_with_wild_rounds_is_not_called_level():
    said = brief(cpu("numpy/tuned", 3), cpu("numpy/simple", 9), gpu("peer/lib", 1, 0.9, spread=4))
    assert said[0].startswith("NumPy tuned is fastest of ours")
    assert said[1] == "NumPy tuned is too noisy to compare with the best library, lib on the GPU."


def test_the_cpu_or_a_library_that_wins_is_not_hidden():
    said = brief(gpu("cuda/tuned", 10, 1), cpu("numpy/tuned", 5), cpu("peer/lib", 2))
    assert said[0] == (
        "NumPy tuned is fastest of ours once transfers count, though without them CUDA tuned is "
        "5.00× as fast as NumPy tuned."
    )
    assert said[1] == "NumPy tuned takes 2.50× as long as the best library, lib."


def test_a_library_on_one_thread_is_said_to_be():
    serial = cpu("peer/lib", 200, threads=1)
    for ours in (gpu("cuda/tuned", 2, 1), cpu("openmp/tuned", 2)):
        assert brief(ours, serial)[1].endswith("the best library, lib on one CPU thread.")
    assert brief(cpu("numpy/simple", 2), serial)[1].endswith("the best library, lib.")


def test_a_tie_with_the_cpu_says_what_the_gpu_gains_without_transfers():
    rows = gpu("cuda/tuned", 10.1, 1), cpu("numpy/tuned", 10), gpu("triton/simple", 14, 4)
    assert brief(*rows)[0] == (
        "NumPy tuned and CUDA tuned tie for fastest once transfers count, though without them "
        "CUDA tuned is 10.0× as fast as NumPy tuned."
    )


def test_a_speed_up_over_the_cpu_names_a_better_algorithm_there():
    rows = gpu("cuda/tuned", 5, 4), cpu("numpy/tuned", 200, compile_cache="cold")
    quicker, slower = (cpu("peer/fft", ms, other_algorithm="an FFT") for ms in (50, 400))
    assert brief(*rows, quicker)[0].endswith(
        "40.0× as fast as the CPU's best, NumPy tuned, and is 10.0× as fast as fft (which uses "
        "another algorithm)."
    )
    assert brief(*rows, slower)[0].endswith("NumPy tuned.")


@pytest.mark.parametrize(("native_ms", "said"), [(15, False), (45, True)])
def test_a_lead_that_rests_on_the_staged_copies_says_so(native_ms, said):
    first = brief(gpu("cuda/tuned", 10, 1, total_native=timing(native_ms)), cpu("numpy/tuned", 30))
    assert first[0].endswith("but no faster with its library's own copies.") == said


def test_where_the_host_takes_the_time_the_row_with_the_best_kernels_is_quoted():
    rows = gpu("cuda/tuned", 90, 89, kernel_s=2e-4), gpu("triton/simple", 89, 88, kernel_s=3e-3)
    assert brief(*rows)[1] == (
        "Kernels take under 1% of CUDA tuned's time: most is host code and launches."
    )


def test_a_heading_names_a_type_other_than_float32():
    record = run(cpu("numpy/tuned", 1), cases=[case(dtype="float16")])
    assert "(273,280×3, k=64, float16)" in printed(record)


def test_a_library_ratio_is_against_a_right_one_and_comes_as_a_pair():
    said = brief(
        gpu("cuda/tuned", 10, 1),
        gpu("triton/tuned", 20, 9),
        gpu("peer/right", 20, 4),
        gpu("peer/loose", 5, 1, check=MISLABELLED),
    )
    assert said[1] == (
        "CUDA tuned is 2.00× as fast as the best library, right, and in kernels alone is 4.00× as "
        "fast; loose (which did not pass our check) is faster than CUDA tuned."
    )


@pytest.mark.parametrize(("cpu_once_s", "said"), [(1, True), (3.8, False)])
def test_running_it_once_is_mentioned_where_another_row_clearly_wins(cpu_once_s, said):
    rows = gpu("cuda/tuned", 10, 1, once=once(4)), cpu("numpy/tuned", 80, once=once(cpu_once_s))
    sentence = "Run once, NumPy tuned takes 1.00 s, against 4.00 s for CUDA tuned."
    assert [text for text in brief(*rows) if text.startswith("Run once")] == [sentence] * said


def test_a_library_that_fails_the_check_is_quoted_if_it_beats_those_that_pass():
    ours, right = gpu("cuda/tuned", 10, 1), gpu("peer/right", 50, 4)
    quick, slow = (gpu("peer/loose", ms, 2, check=MISLABELLED) for ms in (25, 99))
    assert brief(ours, right, quick)[1].endswith(
        "; it is 2.50× as fast as loose (which did not pass our check)."
    )
    assert "loose" not in brief(ours, right, slow)[1]


def test_a_tie_with_a_library_is_said_once():
    said = brief(gpu("cuda/tuned", 10, 1), gpu("peer/lib", 10, 1))
    assert said[1] == "CUDA tuned ties with the best library, lib, also in kernels alone."


def test_the_short_code_that_is_quoted_is_no_rung():
    rows = gpu("cuda/tuned", 10, 1), gpu("cuda/simple", 30, 21), gpu("cuda/crude", 900, 891)
    (standings,) = all_standings(run(*rows, lines={"cuda_crude": 12}))
    assert in_brief(standings)[-1] == (
        "CUDA simple, at 30 lines, takes 3.00× as long as CUDA tuned at 90 lines."
    )


def test_a_caution_that_many_rows_share_counts_them():
    rows = [gpu(f"cuda/step{n}", 10 + n, 1, warnings=("it was hot",)) for n in range(9)]
    assert "Caution: 9 rows, named in results.csv: it was hot." in printed(
        run(*rows, gpu("cuda/tuned", 5, 1))
    )
