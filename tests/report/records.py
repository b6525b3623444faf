"""Builds records for the reports' tests. Every figure here is invented."""

import io

import numpy as np
from msgspec.structs import replace
from PIL import Image

from crosskernel.record import schema as r

BACKENDS = {
    "cuda": ("CUDA", "#009E73", 41),
    "triton": ("Triton", "#0072B2", 33),
    "taichi": ("Taichi", "#D55E00", 58),
    "numpy": ("NumPy", "#E69F00", 0),
}
PASSED = r.Check(True, "relative error", 2.4e-7, 1e-5)
MISLABELLED = r.Check(False, "relative error", 3.1e-3, 1e-5, mismatches=4912)
SOURCE = (
    '"""A thread owns a point."""\n\n\ndef assign(points, centres):\n    return points < centres\n'
)


def timing(median_ms, spread=0.005):
    median_s = median_ms / 1000
    return r.Timing(median_s, median_s * (1 - spread), median_s * (1 + spread), (median_s,) * 7)


def row(name, outcome="ok", **fields):
    backend, variant = name.split("/")
    level = "peer" if backend == r.PEER else variant if variant in ("simple", "tuned") else "rung"
    defaults = {
        "workload": "clusters",
        "case": "photo",
        "source": None if backend == r.PEER else f"clusters/{backend}_{variant}",
        "check": PASSED if outcome in ("ok", "checked") else None,
    }
    return r.Row(
        backend=backend, variant=variant, level=level, outcome=outcome, **(defaults | fields)
    )


def cpu(name, total_ms, spread=0.005, **fields):
    total = timing(total_ms, spread)
    defaults = {"threads": 1 if name == "numpy/simple" else 16, "copy_share": min(20 / total_ms, 1)}
    return row(name, device="cpu", total=total, compute=total, **(defaults | fields))


def gpu(name, total_ms, compute_ms, spread=0.005, **fields):
    rest_ms = total_ms - compute_ms
    defaults = {
        "memory": "staged",
        "phases": r.Phases(*(timing(rest_ms * part) for part in (0.04, 0.8, 0.14, 0.02))),
        "compute": timing(compute_ms, spread),
        "kernel_s": compute_ms * 0.9e-3,
        "launches": 40,
        "compile_s": 0.42,
        "compile_cache": "cold",
        "copy_share": min(0.6 / compute_ms, 0.9),
        "fma_share": min(0.1 / compute_ms, 0.9),
    }
    return row(name, device="gpu", total=timing(total_ms, spread), **(defaults | fields))


def case(name="photo", workload="clusters", **fields):
    defaults = {
        "about": "A photograph's pixels, reduced to a palette.",
        "shape": "273,280×3, k=64",
        "params": {"k": 64, "iterations": 20},
        "input_sha256": "ab" * 32,
        "load_s": 0.012,
        "upload_bytes": 3_279_360,
        "download_bytes": 1_093_888,
        "steps": 20,
        "step_name": "pass",
        "bytes_per_step": 3_279_360,
        "flops_per_step": 157_409_280,
    }
    return r.CaseInfo(workload=workload, name=name, **(defaults | fields))


def exhibit(title):
    pixels = np.linspace(0, 255, 200 * 300 * 3).reshape(3, 200, 300).transpose(1, 2, 0)
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "PNG")
    return r.Exhibit(title, file.getvalue())


def implementation(key, sloc):
    kernel = 0 if "numpy" in key else sloc * 2 // 3
    concepts = (r.Concept("thread indexing", f"{key}.py", (4, 5)),) if kernel else ()
    effort = r.Effort(
        kernel_sloc=kernel,
        host_sloc=sloc - kernel,
        kernel_tokens=kernel * 11,
        host_tokens=(sloc - kernel) * 9,
        complexity=sloc // 6,
        concepts=concepts,
    )
    return r.ImplementationInfo(
        about="A thread owns a point.", files=(f"{key}.py",), sha256="cd" * 32, effort=effort
    )


def run(*rows, lines=None, cases=None, ladders=None, **fields):
    """A run of `rows`. `lines` gives sizes by "cuda_tuned"; others have 30 if simple, else 90."""
    keys = dict.fromkeys(row.source for row in rows if row.source)
    sizes = {key: 30 if key.endswith("simple") else 90 for key in keys}
    sizes = {key: (lines or {}).get(key.split("/")[1], size) for key, size in sizes.items()}
    if cases is None:
        cases = [
            case(name, work) for work, name in dict.fromkeys((x.workload, x.case) for x in rows)
        ]
    card = r.Processor(
        name="Example GPU 80GB",
        cores=132,
        memory_bytes=80 << 30,
        cache_bytes=50 << 20,
        capability=90,
        driver="580.1",
        ceilings=r.Ceilings(
            copy_bytes_per_s=2.9e12,
            flops_per_s=6.1e13,
            upload_bytes_per_s=5.2e10,
            download_bytes_per_s=5.0e10,
            staged_bytes_per_s=2.5e10,
            method="A device copy and a chain of multiply-adds.",
        ),
    )
    host = r.Processor(
        name="Example CPU",
        cores=16,
        memory_bytes=128 << 30,
        ceilings=r.Ceilings(copy_bytes_per_s=9e10, flops_per_s=1.2e12),
    )
    defaults = {
        "version": "0.1.0",
        "started": "2026-01-02T03:04:05Z",
        "duration_s": 71.0,
        "complete": True,
        "command": "pytest --benchmark-only workloads/clusters --size=full",
        "policy": r.Policy(
            size="full",
            seed=0,
            threads=16,
            budget_s=3.0,
            min_rounds=5,
            max_rounds=200,
            sampling_cap_s=1.0,
            target_width=0.02,
        ),
        "machine": r.Machine(
            system="Linux x86_64",
            cpu=host,
            gpu=card if any(row.device == "gpu" for row in rows) else None,
            versions={"python": "3.12.1"},
        ),
        "backends": {
            name: r.BackendInfo(
                name=name,
                title=title,
                colour=colour,
                baseline=name == "numpy",
                transfer_sloc=transfer_sloc,
                versions={name: "1.0"},
                caveats=(f"{title} has a caveat.",),
            )
            for name, (title, colour, transfer_sloc) in BACKENDS.items()
            if any(row.backend == name for row in rows)
        },
        "workloads": {
            each.workload: r.WorkloadInfo(
                name=each.workload,
                title=each.workload.title(),
                pattern="generalised reduction",
                equality="Each label is a nearest centre within rounding.",
                ladders=ladders or {},
            )
            for each in cases
        },
        "cases": cases,
        "implementations": {key: implementation(key, size) for key, size in sizes.items()},
        "sources": {f"{key}.py": SOURCE for key in keys},
        "rows": list(rows),
    }
    return r.Run(**(defaults | fields))


LINES = {
    "cuda_simple": 62,
    "cuda_host_update": 55,
    "cuda_replicated": 74,
    "cuda_tuned": 248,
    "triton_simple": 51,
    "triton_tuned": 139,
    "taichi_simple": 38,
    "taichi_tuned": 131,
    "numpy_simple": 17,
    "numpy_tuned": 58,
}


def gpu_run():
    """Two cases with every kind of row, and totals that span three orders of magnitude."""
    photo = [
        gpu("cuda/simple", 21.4, 9.8),
        gpu("cuda/host_update", 160, 148),
        gpu("cuda/replicated", 17.9, 6.3),
        gpu("cuda/tuned", 3.91, 0.92, stages_s={"assign": 7e-4, "update": 2e-4}, energy_j=0.8),
        gpu("triton/simple", 18.2, 6.7),
        gpu("triton/tuned", 3.97, 1.21, tuning={"block": 256}),
        gpu("taichi/simple", 48.0, 22.5, warnings=("the GPU was throttled",)),
        gpu("taichi/tuned", 6.3, 2.9, notes=("the data fits in L2",)),
        cpu("numpy/simple", 9400, fraction=0.25),
        cpu("numpy/tuned", 310),
        cpu("peer/scikit-learn", 152),
        gpu("peer/torch", 57, 45.4),
        gpu("peer/flash-kmeans", 28, 16, check=MISLABELLED),
    ]
    stream = [
        gpu("cuda/simple", 71, 0.11),
        gpu("cuda/tuned", 15.2, 0.11, source="clusters/cuda_simple"),
        gpu("triton/simple", 70.5, 0.13),
        gpu("triton/tuned", 15.4, 0.13, source="clusters/triton_simple"),
        gpu("taichi/simple", 118, 0.17),
        row("taichi/tuned", "wrong", device="gpu", memory="staged", check=MISLABELLED),
        cpu("numpy/simple", 52),
        cpu("numpy/tuned", 6.1),
    ]
    return run(
        *photo,
        *(replace(each, case="stream") for each in stream),
        lines=LINES,
        cases=[
            case(exhibits=(exhibit("Before"), exhibit("After, in 64 colours"))),
            case("stream", about="One pass over a long array.", shape="33,554,432", load_s=None),
        ],
        ladders={"cuda": ("host_update", "simple", "replicated", "tuned")},
    )


def laptop_run():
    missing = {"reason": "torch is not installed", "remedy": "pip install 'crosskernel[peers]'"}
    return run(
        row("cuda/simple", "compiled", reason="there is no GPU"),
        row("cuda/tuned", "compiled", reason="there is no GPU"),
        row("triton/simple", "checked", device="cpu", reason="there is no GPU"),
        row("triton/tuned", "checked", device="cpu", reason="there is no GPU"),
        cpu("taichi/simple", 410, threads=2, compile_s=0.9, compile_cache="cold"),
        row("taichi/tuned", "unavailable", reason="it needs a GPU"),
        cpu("numpy/simple", 2900),
        cpu("numpy/tuned", 520, threads=2),
        cpu("peer/scikit-learn", 240, threads=2),
        row("peer/torch", "unavailable", **missing),
        lines=LINES,
    )
