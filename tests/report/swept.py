"""Sweeps and searches with known answers. Every figure here is invented."""

from msgspec.structs import replace
from report import records

from crosskernel.record import schema as r

SIZES = [4**power for power in range(5, 12)]
STEPS = 20


def size_sweep(models, sizes=SIZES, **fields):
    """`models` gives milliseconds by size: a total on the CPU, or (transfers, compute) on a GPU."""
    rows, cases, points = [], [], []
    for size in sizes:
        name = f"rodinia rows={size}"
        points.append(r.Point(size, name))
        cases.append(records.case(name, "kmeans", upload_bytes=100 * size, shape=f"{size:,}×25"))
        for key, model in models.items():
            time = model(size)
            on_gpu = isinstance(time, tuple)
            row = records.gpu(key, sum(time), time[1]) if on_gpu else records.cpu(key, time)
            source = row.source and row.source.replace("clusters", "kmeans")
            rows.append(replace(row, workload="kmeans", case=name, source=source))
    sweep = r.Sweep(workload="kmeans", case="rodinia", over="rows", is_size=True, points=(*points,))
    return records.run(*rows, cases=cases, sweep=sweep, lines=records.LINES, **fields)


MODELS = {
    "cuda/simple": lambda n: (0.1 + n * 2e-5, 0.4 + n * 2e-4),
    "cuda/tuned": lambda n: (0.1 + n * 4e-6, 0.9 + n * 1e-6),
    "triton/simple": lambda n: (0.2 + n * 2e-5, 1.5 + n * 6e-5),
    "triton/tuned": lambda n: (0.2 + n * 4e-6, 1.8 + n * 1.5e-6),
    "taichi/simple": lambda n: (0.5 + n * 4e-5, 6 + n * 2e-5),
    "taichi/tuned": lambda n: (0.2 + n * 4e-6, 4 + n * 3e-6),
    "numpy/simple": lambda n: 0.3 + n * 9e-4,
    "numpy/tuned": lambda n: 0.2 + n * 1e-4,
    "peer/scikit-learn": lambda n: 3 + n * 1.3e-4,
    "peer/torch": lambda n: (0.1 + n * 2e-5, 5 + n * 4e-5),
}


def thread_sweep(counts=(1, 2, 4, 8, 16)):
    rows, points = [], [r.Point(count, f"photo threads={count}") for count in counts]
    for point in points:
        for key, serial in (("numpy/tuned", 0.1), ("peer/scikit-learn", 0.02)):
            total_ms = 1000 * (serial + (1 - serial) / point.value)
            rows.append(records.cpu(key, total_ms, case=point.case, threads=point.value))
    rows.append(records.gpu("cuda/tuned", 4, 1, case=points[-1].case))
    sweep = r.Sweep(
        workload="clusters", case="photo", over="threads", is_size=False, points=(*points,)
    )
    return records.run(*rows, sweep=sweep)


def searched():
    def candidate(tile, block_rows):
        tuning = {"tile": tile, "block_rows": block_rows}
        if (tile, block_rows) == (64, 16):
            return records.row("cuda/tuned", "error", tuning=tuning)
        compute_ms = 0.13 + abs(tile - 32) / 200 + abs(block_rows - 8) / 50
        return records.gpu("cuda/tuned", 2 + compute_ms, compute_ms, tuning=tuning)

    space = {"tile": (64, 15, 16, 32), "block_rows": (4, 2, 8, 16)}
    search = r.Search(
        workload="clusters",
        case="photo",
        backend="cuda",
        variant="tuned",
        space=space,
        most_candidates=24,
        candidates=[candidate(t, b) for t in space["tile"] for b in space["block_rows"]],
        default=candidate(64, 4),
        best=candidate(32, 8),
        stored=True,
    )
    return records.run(search.best, searches=[search], cases=[records.case(load_s=0.0004)])
