"""Inside a new process: the steps that a program with one call would take, each timed."""

import time

from threadpoolctl import threadpool_limits

from ...devices import telemetry
from ...launchers import c_compiler
from ...model.backend_catalogue import find_backends
from ...system.clocks import busy_s
from ..measuring.verification import Evidence, Verifier
from ..workers import pickles
from ..workers.messages import Opened, WorkerRequest
from ..workers.runner import Runner
from . import entry


def open_device(runner: Runner) -> Opened:
    find_backends()
    began_s = busy_s()
    runner.device = runner.open_device()
    # A program knows its C compiler, and does not try out several.
    opening_s = busy_s() - began_s - sum(c_compiler.searches_s)
    return Opened(runner.device.mode, {}, (), start_s=entry.started_s + opening_s)


def call_once(runner: Runner, imports: str, pickled_request: bytes) -> tuple[float, Evidence]:
    """The seconds that it takes to load the implementation and call it, and its outputs.

    `imports` runs before the request is opened. That imports the workload, whose oracle may use the
    same libraries.
    """
    began_s = time.perf_counter()
    exec(imports, {})
    seconds = time.perf_counter() - began_s

    request: WorkerRequest = pickles.load(pickled_request)
    runner.whole_problem(request)
    telemetry.free_bytes()  # Starts NVML, which only the harness needs.
    began_s = time.perf_counter()
    runner.prepare(request)
    call = runner.call
    call.destinations = {name: call.path.host_array(b) for name, b in call.problem.outputs.items()}
    seconds += time.perf_counter() - began_s

    verifier = Verifier(call, None if runner.audit else request.outputs_folder)
    with threadpool_limits(runner.library_threads):
        began_s = time.perf_counter()
        call.whole()
        seconds += time.perf_counter() - began_s
    verifier.after_call()
    return seconds, verifier.take()
