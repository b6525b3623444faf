"""Runs workloads' OpenMP variants at awkward shapes, in this process: WORKLOAD...

Guard bands would hide an overrun from the address sanitizer, so each array here is an allocation of
its own, of its exact size.
"""

import os
import sys
from contextlib import suppress
from dataclasses import replace

from crosskernel.harness.measuring.call import Call
from crosskernel.kit import InputError, OpenMP
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import find_workload

THREADS = (1, 3, 16)  # The last is more than many of the shapes have rows.
MOST_BYTES = 1 << 20  # Of a varied problem's inputs, since oracles are slow.
USE_THREADS = "#include <omp.h>\nvoid use(int threads) { omp_set_num_threads(threads); }"


def enlarged(extent):
    """Enough for several blocks. Small extents grow less, as work can be exponential in them."""
    return 10 * extent + 7 if extent > 12 else 2 * extent + 1


def problems(workload):
    """Every tiny case, and each at its least. The first also in each type, and enlarged."""
    first, *_ = cases = workload.cases.values()
    for dtype in workload.dtypes[1:]:
        yield workload.make(first, "tiny", {}, dtype=dtype)
    for case in cases:
        yield workload.make(case, "tiny", {})
        larger = {key: enlarged(case.sizes["tiny"][key]) for key in workload.extents(case, "tiny")}
        varied = [dict.fromkeys(larger, 1)]
        if case is first:
            varied += [{key: value} for key in larger for value in (1, larger[key])]
            varied.append(larger)
        for extents in varied:
            with suppress(InputError):  # Such as fewer points than clusters.
                problem = workload.make(case, "tiny", extents)
                if sum(array.nbytes for array in problem.inputs.values()) <= MOST_BYTES:
                    yield problem


def compute(device, implementation, problem):
    problem = replace(problem, inputs={name: a.copy() for name, a in problem.inputs.items()})
    tuning = {key: values[0] for key, values in implementation.tunable.items()}
    program = implementation.load()
    # Shapes this small would otherwise get one thread, and no prefetching.
    constants = program.run.__globals__
    constants |= dict.fromkeys(constants.keys() & {"THREAD_WORK", "CACHED_BYTES"}, 1)
    call = Call(device, "native", problem, program, tuning)
    call.destinations = {name: call.path.host_array(b) for name, b in problem.outputs.items()}
    call.poison()
    call.whole()
    return call.outputs


def main(names):
    del os.environ["LD_PRELOAD"]  # The compiler need not be watched.
    devices = {threads: find_backends()["openmp"].open(threads) for threads in THREADS}
    runtime = OpenMP.compiler.load(USE_THREADS)
    for workload in map(find_workload, names):
        for problem in problems(workload):
            expected = workload.oracle(problem)
            for one in workload.implementations(["openmp"]):
                for threads, device in devices.items():
                    print(f"{one.key}: {problem.shape}, {threads} threads", flush=True)
                    runtime.use(threads)
                    check = workload.check(problem, compute(device, one, problem), expected)
                    assert check.passed, check.detail


if __name__ == "__main__":
    main(sys.argv[1:])
