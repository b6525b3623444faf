"""Invented runs for reports over several of them."""

from msgspec.structs import replace
from report.records import case, cpu, exhibit, gpu, row, run

from crosskernel.record import schema as r

# File names that mean something to HTML, Markdown or LaTeX, or that their fonts lack.
SCRIPT = "<script>.csv"
SPECIAL = "a_b 5% & #1.csv"
AWKWARD = '\\input{x} $^~ | *a* `b` [c](d) --"größe" 点🙂\x07\u202e.csv'


def timed(workload, name="photo", *, started="2026-01-02T03:04:05Z", info=None, **totals_ms):
    """A run of one case. `cuda_tuned=2` times that row; a Row is taken as it is."""
    where = {"workload": workload, "case": name}
    rows = []
    for key, total in totals_ms.items():
        which = key.replace("_", "/", 1)
        if isinstance(total, r.Row):
            made = total
        else:
            made = cpu(which, total) if "numpy" in key else gpu(which, total, total / 4)
        rows.append(replace(made, source=made.source and f"{workload}/{key}", **where))
    return run(*rows, cases=[case(name, workload, **(info or {}))], started=started)


def on_card(record, name):
    record.machine = replace(record.machine, gpu=replace(record.machine.gpu, name=name))
    return record


def as_other_algorithm(record, key, what="a matrix product"):
    record.implementations[key] = replace(record.implementations[key], other_algorithm=what)
    return record


def rated(made, gflops, **fields):
    """On the example card, for a case of 48 operations a byte."""
    return replace(
        made,
        flops_per_s=gflops * 1e9,
        bytes_per_s=gflops * 1e9 / 48,
        fma_share=gflops / 61_000,
        copy_share=gflops / 48 / 2_900,
        **fields,
    )


def with_users_names():
    """Two workloads on users' files, whose names also stand wherever a record holds free text."""
    failed = row("taichi/simple", "error", reason=f"{AWKWARD}\n{SCRIPT} " + "x" * 300)
    first = timed(
        "clusters",
        SCRIPT,
        info={"about": SCRIPT, "notes": (AWKWARD,), "exhibits": (exhibit(SCRIPT),)},
        cuda_tuned=rated(gpu("cuda/tuned", 2, 1), 9000, stages_s={SCRIPT: 1e-3, "b": 1e-4}),
        numpy_tuned=cpu("numpy/tuned", 50, warnings=(SCRIPT,)),
        taichi_simple=failed,
    )
    second = timed(
        "other",
        SPECIAL,
        info={"shape": AWKWARD, "params": {SPECIAL: AWKWARD}, "reduction_bytes": 1024},
        cuda_tuned=rated(gpu("cuda/tuned", 4, 1), 900),
        numpy_tuned=8,
    )
    first.command = f"crosskernel run clusters '--input={SCRIPT}' ``` {AWKWARD}"
    first.sources = dict.fromkeys(first.sources, f"# {SCRIPT}\n# ```\n\n\tx = 1  # {AWKWARD * 3}\n")
    return [first, second]
