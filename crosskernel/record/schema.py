"""The record of a run (`run.json`): all that a report needs, and nothing about the user.

Released records must stay readable. Add fields with defaults; any other change raises FORMAT and
needs a migration in `store.py`.
"""

from typing import Literal

from msgspec import Struct

FORMAT = 2
PEER = "peer"  # The `backend` of a row that times a library, outside the ranking.
NEEDS_GPU = "a GPU is needed"  # Opens the `reason` of every row that cannot run on a CPU.

Outcome = Literal["ok", "wrong", "error", "timeout", "unavailable", "checked", "compiled"]
Level = Literal["simple", "tuned", "rung", "peer"]
DeviceKind = Literal["cpu", "gpu"]
Memory = Literal["native", "staged", "pinned"]
Setting = bool | int | float | str | None

FAILURES: tuple[Outcome, ...] = ("wrong", "error", "timeout")


class Timing(Struct, frozen=True):
    """A median with its 95% bootstrap interval.

    In an extrapolated row the three figures are scaled to the whole problem; the samples are
    always as measured.
    """

    median_s: float
    low_s: float
    high_s: float
    samples_s: tuple[float, ...]


class Phases(Struct, frozen=True):
    """Each is timed apart, with a wait for the device, so they sum only roughly to the total."""

    allocate: Timing
    upload: Timing
    download: Timing
    free: Timing


class Streaming(Struct, frozen=True, kw_only=True):
    """How a row's data went through the device in chunks. Its total has the copies overlapped."""

    chunks: int  # In one pass over the data.
    chunk_bytes: int
    resident_share: float  # Of the chunks: they are copied once, and stay between passes.
    limit_bytes: int | None  # `--device-memory`.
    uploaded_bytes: int  # By the chunks of one call.
    downloaded_bytes: int
    serial: Timing  # The same call, with each copy and each chunk's kernels waited for in turn.
    upload: Timing  # The copies within that.
    download: Timing


class Distribution(Struct, frozen=True, kw_only=True):
    """How a row was spread over ranks. Each of its times is the slowest rank's."""

    ranks: int
    working: int  # The others had no rows.
    collectives: Literal["nccl", "gloo"]
    merges: int  # In one call.
    merged_bytes: int  # By one rank, in one call.
    communication: Timing  # Merging, and gathering the outputs, on the rank that waited least.


class Once(Struct, frozen=True, kw_only=True):
    """What a program that makes one call pays, timed once in a new process."""

    start_s: float  # CPU time to start Python, import the backend or library, and open the device.
    load_s: float  # Reading the input's files; 0 for generated input.
    first_call_s: float  # Loading and compiling the implementation, and its first call.
    compile_cache: Literal["cold"] | None = None  # None where there is no compiler.

    @property
    def total_s(self) -> float:
        return self.start_s + self.load_s + self.first_call_s


class Counters(Struct, frozen=True, kw_only=True):
    """Nsight Compute's hardware counters for one launch, which starts with empty caches."""

    memory_bytes_per_s: float  # Read from and written to the GPU's memory.
    # 32-byte sectors that a warp's load from global memory touches. None if it makes no such load.
    sectors_per_request: float | None
    bank_conflicts: int  # In shared memory.


class Kernel(Struct, frozen=True, kw_only=True):
    """The kernel that takes most of a call's kernel time, in its longest launch."""

    name: str
    share: float  # Of the call's kernel time.
    launch: int  # How many kernels the call has launched before that launch.
    threads: int  # Of a block.
    registers: int  # Of a thread.
    shared_bytes: int  # Of a block.
    occupancy: float  # The share of a multiprocessor's warps that those three leave room for.
    # Spilled registers, and arrays that could not stay in registers: the most that a thread has in
    # any kernel of the call. None where the backend cannot tell.
    local_bytes: int | None = None
    counters: Counters | None = None


class Check(Struct, frozen=True):
    """How one set of outputs compares with the oracle."""

    passed: bool
    measure: str  # What `error` is, in a few words.
    error: float | None  # None where the outputs are not finite.
    limit: float
    mismatches: int = 0  # Elements outside their tolerance.
    detail: str = ""  # Where it is wrong, or what part of the output was checked.


class Concept(Struct, frozen=True):
    """Lines of one file where the author had to handle something about the hardware."""

    name: str
    file: str
    lines: tuple[int, ...]


class Effort(Struct, frozen=True, kw_only=True):
    """Proxies computed from source, without comments, docstrings and blank lines."""

    kernel_sloc: int
    host_sloc: int
    kernel_tokens: int
    host_tokens: int
    complexity: int  # Cyclomatic, summed over the functions.
    concepts: tuple[Concept, ...] = ()

    @property
    def sloc(self) -> int:
        return self.kernel_sloc + self.host_sloc


class Row(Struct, frozen=True, kw_only=True):
    """One implementation on one case. Only an `ok` row has times."""

    workload: str
    case: str
    backend: str
    variant: str
    level: Level
    dtype: str = "float32"  # Its case's.
    outcome: Outcome
    reason: str = ""  # Why it is not `ok`.
    remedy: str = ""  # The command that makes an `unavailable` row run.
    device: DeviceKind | None = None  # None where nothing ran.
    api: str = ""  # "Metal" or "Vulkan", where it did not reach its GPU through CUDA.
    forced_difference: str = ""  # That its device forces, besides any that its model does.
    memory: Memory | None = None  # None where nothing is transferred, as on the CPU.
    threads: int | None = None  # That a CPU row used.
    source: str | None = None  # Key of `Run.implementations`; peers have none.
    files: tuple[str, ...] = ()  # Those of its source that this case runs; empty means all.
    effort: Effort | None = None  # Of those files, where they are not all.
    other_algorithm: str = ""  # What a peer does in place of the workload's algorithm.
    is_baseline: bool = False  # Speed-ups are against it, whatever else is faster.
    tuning: dict[str, int] = {}
    searched: bool = False  # Its launch parameters are a stored winner of `crosskernel tune`.
    check: Check | None = None  # A peer is `ok` even if this did not pass.
    second_input: bool = False  # It was also right on another input at the same addresses.
    fraction: float = 1.0  # Of the work that ran. Below 1, every time is extrapolated.
    unrepresentative: bool = False  # That part left threads idle, or fixed costs set its time.
    total: Timing | None = None  # Host arrays in, host arrays out. This ranks.
    total_native: Timing | None = None  # A GPU row's total with its library's usual copies.
    compute: Timing | None = None  # On resident data, with launch cost. On the CPU, the total.
    phases: Phases | None = None  # GPU rows only.
    streaming: Streaming | None = None
    distribution: Distribution | None = None
    stages_s: dict[str, float] = {}  # Parts of compute, each synchronised, summed over the steps.
    kernel_s: float | None = None  # Time that the GPU was busy in one call.
    launches: int | None = None
    kernel: Kernel | None = None
    once: Once | None = None
    compile_s: float | None = None  # First call minus a warm one.
    # None where there is no compiler. `bench` leaves the user's "own" caches as they are.
    compile_cache: Literal["cold", "warm", "own"] | None = None
    bytes_per_s: float | None = None  # Least bytes over kernel time (on the CPU, over compute).
    flops_per_s: float | None = None
    copy_share: float | None = None  # Of the device's measured ceiling.
    fma_share: float | None = None  # Of the ceiling for its type.
    tensor_share: float | None = None  # Of the tensor cores' ceiling, if it uses them.
    peak_device_bytes: int | None = None
    energy_j: float | None = None  # Of the GPU board, over one transfer-inclusive call.
    notes: tuple[str, ...] = ()  # Facts that explain a figure.
    warnings: tuple[str, ...] = ()  # Reasons to distrust one.

    @property
    def extrapolated(self) -> bool:
        return self.fraction < 1

    @property
    def failed_check(self) -> bool:
        """False too where it met no check."""
        return self.check is not None and not self.check.passed

    @property
    def extrapolation_in_doubt(self) -> bool:
        """A library that fails the check on a part may have done other work there."""
        return self.extrapolated and (self.failed_check or self.unrepresentative)


class Exhibit(Struct, frozen=True):
    """A small picture of an input or a result."""

    title: str
    image: bytes
    media_type: Literal["image/png", "image/jpeg"] = "image/png"


class CaseInfo(Struct, frozen=True, kw_only=True):
    workload: str
    name: str  # For users' files, their names without folders.
    about: str
    shape: str  # In words: "273,280×3, k=64".
    dtype: str = "float32"  # The type that was chosen, or else that of the main input.
    params: dict[str, Setting]
    input_sha256: str
    load_s: float | None  # Reading and parsing; None for generated input.
    upload_bytes: int
    download_bytes: int
    steps: int  # Passes or iterations in one call.
    step_name: str
    bytes_per_step: int  # The least that any implementation must move.
    flops_per_step: int
    reduction_bytes: int = 0  # Of one partial result; 0 unless it is a generalised reduction.
    uses_per_byte: float = 0.0  # How many times one call's arithmetic uses each input byte.
    item_name: str = ""  # What its field quotes rates in, such as "cell updates".
    items_per_step: int = 0
    notes: tuple[str, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()


class WorkloadInfo(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    pattern: str
    equality: str  # What the check demands, in words.
    ladders: dict[str, tuple[str, ...]] = {}  # By backend: variants, each building on the last.


class ImplementationInfo(Struct, frozen=True, kw_only=True):
    about: str
    files: tuple[str, ...]  # Keys of `Run.sources`: "kmeans/cuda_tuned.cu".
    sha256: str  # Over those files; a recorded row whose hash differs from today's is stale.
    effort: Effort
    other_algorithm: str = ""  # What it does in place of the workload's algorithm.
    forced_difference: str = ""  # Where its model cannot follow the algorithm of its level.


class BackendInfo(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    colour: str
    baseline: bool = False  # In format 1, speed-ups were stated against this backend.
    transfer_sloc: int = 0  # Written once for all workloads, and in no row's count.
    versions: dict[str, str] = {}
    caveats: tuple[str, ...] = ()  # What someone who chooses this backend should know.


class Ceilings(Struct, frozen=True, kw_only=True):
    """Measured on this machine in this run. Copy counts bytes read plus bytes written."""

    copy_bytes_per_s: float
    flops_per_s: float  # In float32.
    # By type, and only those that a row needed.
    typed_flops_per_s: dict[str, float] = {}
    tensor_flops_per_s: dict[str, float] = {}
    upload_bytes_per_s: float | None = None  # From pinned memory, and the next into it.
    download_bytes_per_s: float | None = None
    staged_bytes_per_s: float | None = None  # An upload from ordinary memory, on the staged path.
    method: str = ""


class Processor(Struct, frozen=True, kw_only=True):
    name: str
    cores: int  # CPU cores that the process may use, or the GPU's multiprocessors.
    memory_bytes: int
    cache_bytes: int = 0  # The last level.
    shared_bytes: int = 0  # The most shared memory that one block may have.
    capability: int = 0  # 90 for sm_90.
    driver: str = ""
    api: str = ""  # Of a GPU without CUDA: "Metal" or "Vulkan". Its `cores` are unknown, and 0.
    ceilings: Ceilings | None = None


class Machine(Struct, frozen=True, kw_only=True):
    system: str
    cpu: Processor
    gpu: Processor | None = None
    versions: dict[str, str] = {}

    @property
    def has_cuda(self) -> bool:
        return self.gpu is not None and not self.gpu.api


class Policy(Struct, frozen=True, kw_only=True):
    """How the rows were sampled."""

    size: str
    seed: int
    threads: int
    budget_s: float
    min_rounds: int
    max_rounds: int
    sampling_cap_s: float
    target_width: float  # Sampling stops once the interval is this narrow, relative to the median.
    in_process: bool = False
    check_only: bool = False  # Right rows are `checked`, and nothing is timed.
    energy: bool = True


class Point(Struct, frozen=True):
    value: Setting
    case: str  # The name of its CaseInfo, and of its rows' case.
    held: dict[str, Setting] = {}  # In a grid: its values of the other settings that are swept.
    refined: bool = False  # It was added to narrow a crossover, and has only the rows that cross.


class Sweep(Struct, frozen=True, kw_only=True):
    """One case at several values of one setting, or on a grid. Each point is a case of the run.

    A grid's points that have the same `held` values form a slice, which is a sweep over `over`.
    """

    workload: str
    case: str
    over: str  # A parameter, an extent, a launch parameter, or "threads".
    is_size: bool  # It is an extent of the case, so the input grows with it. Never of a grid.
    slices_are_sizes: bool = False  # What `is_size` is for each slice of a grid.
    points: tuple[Point, ...]  # All that were planned; an interrupted sweep lacks some cases.


class Search(Struct, kw_only=True):
    """One implementation's launch parameters, tried on one case. `Run.rows` has the winner."""

    workload: str
    case: str
    backend: str
    variant: str
    space: dict[str, tuple[int, ...]]  # As declared, each default first.
    most_candidates: int  # The budget, which is the same for every backend.
    candidates: list[Row] = []  # In the order tried, each checked and briefly timed.
    # Measured afresh, since the least of many noisy times flatters its candidate. The best wins
    # only by clearly beating the default.
    default: Row | None = None
    best: Row | None = None
    skipped: str = ""  # Why there are no candidates.
    stored: bool = False


class Run(Struct, kw_only=True):
    format: int = FORMAT
    version: str
    started: str  # ISO 8601, UTC.
    duration_s: float = 0.0
    complete: bool = False  # False if the run was interrupted.
    command: str  # Reproduces the run; holds no folder names.
    policy: Policy
    machine: Machine
    backends: dict[str, BackendInfo] = {}
    workloads: dict[str, WorkloadInfo] = {}
    cases: list[CaseInfo] = []
    implementations: dict[str, ImplementationInfo] = {}  # By "kmeans/cuda_tuned".
    sources: dict[str, str] = {}  # Text, by "kmeans/cuda_tuned.cu".
    rows: list[Row] = []
    sweep: Sweep | None = None
    searches: list[Search] = []
    # Only of `bench`: its axes, which may be none. Each case's `params` are its point on them.
    over: tuple[str, ...] | None = None

    @property
    def backend_versions(self) -> dict[str, str]:
        """OpenMP and OpenACC may each have a GCC, so the second is named "OpenACC's gcc"."""
        found: dict[str, str] = {}
        for backend in self.backends.values():
            for name, number in backend.versions.items():
                if found.setdefault(name, number) != number:
                    found[f"{backend.title}'s {name}"] = number
        return found
