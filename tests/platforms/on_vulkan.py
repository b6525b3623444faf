"""Taichi on the software Vulkan device, which is made to pass for other devices.

    python on_vulkan.py with|without FOLDER

It prints what became of each simple variant, with or without float64, and of a few commands.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import crosskernel
from crosskernel.harness.planning import probe_machine
from crosskernel.harness.workers.pool import Pool
from crosskernel.harness.workers.worker import Failure
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.system.errors import Unavailable

FLOAT64, FOLDER = sys.argv[1] == "with", Path(sys.argv[2])
BACKEND = sys.modules[find_backends()["taichi"].open.__module__]
DEVICE = BACKEND.choose_vulkan_device()


def pass_for(**traits):
    adapter = replace(DEVICE.adapter, float64=FLOAT64, **traits)
    BACKEND.choose_vulkan_device = lambda: replace(DEVICE, adapter=adapter)


def verdicts(pool, workload):
    """Of each case. One that is float64 is also run in float32."""
    (simple,) = (one for one in workload.implementations(["taichi"]) if one.variant == "simple")
    for case in workload.cases.values():
        for dtype in {workload.dtype_of(case), workload.dtype_of(case).replace("t64", "t32")}:
            problem = workload.make(case, "tiny", {}, dtype=dtype)
            try:
                outputs = pool.compute(workload, simple, problem)
                check = workload.check(problem, outputs, workload.oracle(problem))
                verdict = "right" if check.passed else check.detail
            except (Unavailable, Failure) as error:
                verdict = str(error)
            yield workload.name, case.name, dtype, verdict


def run(name, **options):
    options = {"backend": "taichi", "case": "rodinia", "size": "tiny", "peers": False} | options
    folder = FOLDER / name
    crosskernel.run("kmeans", in_process=True, quiet=True, report_dir=folder, **options)


pass_for()
with Pool(in_process=True, cold_caches=False, arches={"taichi": "vulkan"}) as pool:
    found = [verdict for name in built_in() for verdict in verdicts(pool, find_workload(name))]
with patch.object(probe_machine, "_ceilings", lambda *_: None):  # They would take a minute.
    if FLOAT64:
        run("software", taichi_arch="vulkan")
    else:
        pass_for(software=False, name="Pretend GPU", most_array_bytes=1 << 20)
        run("hardware", **({"taichi_arch": "vulkan"} if BACKEND.find_gpu() else {}))
sys.modules["taichi"].reset()  # It writes its compiled kernels now.
print(json.dumps(found))
