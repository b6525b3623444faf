"""From measurements to a row's times and rates, with warnings where they are doubtful."""

from msgspec.structs import astuple, replace

from ...model.dtypes import DEFAULT, FLOATS
from ...record.schema import CaseInfo, Phases, Processor, Row, Streaming
from ...record.statistics import LEAST_RATIO, relative_width, scaled
from .measure import Measured

WIDE_INTERVAL = 0.25
_GPU_READING = 1.15  # The most that reading alone gains on a copy.
_CPU_TRAFFIC = 1.5  # A copy moves three lines for the two that are counted.


def with_times(row: Row, measured: Measured) -> Row:
    """Times are for the whole problem, whatever fraction ran."""
    factor, phases, spread = 1 / row.fraction, measured.phases, measured.distribution
    kernels = measured.profile
    warnings = [f"the GPU was throttled ({reason})" for reason in measured.throttles]
    if relative_width(measured.total) > WIDE_INTERVAL:
        warnings.append("the rounds varied widely; something else may have been using the machine")
    return replace(
        row,
        total=scaled(measured.total, factor),
        total_native=measured.total_native and scaled(measured.total_native, factor),
        threads=row.threads and min(row.threads, measured.threads or row.threads),
        compute=scaled(measured.compute, factor),
        phases=phases and Phases(*(scaled(phase, factor) for phase in astuple(phases))),
        streaming=measured.streaming and _whole_stream(measured.streaming, factor),
        distribution=spread and replace(spread, communication=scaled(spread.communication, factor)),
        stages_s={name: seconds * factor for name, seconds in measured.stages_s.items()},
        kernel_s=kernels.busy_s * factor if kernels else None,
        launches=kernels.launches if kernels else None,
        kernel=kernels.heaviest if kernels else None,
        energy_j=measured.energy_j and measured.energy_j * factor,
        warnings=(*row.warnings, *warnings),
    )


def _whole_stream(part: Streaming, factor: float) -> Streaming:
    return replace(
        part,
        uploaded_bytes=round(part.uploaded_bytes * factor),
        downloaded_bytes=round(part.downloaded_bytes * factor),
        serial=scaled(part.serial, factor),
        upload=scaled(part.upload, factor),
        download=scaled(part.download, factor),
    )


def arithmetic_type(row: Row) -> str:
    """The type whose ceiling bounds a row's floating-point work. A CPU widens the half types."""
    native = FLOATS if row.device == "gpu" else ("float64",)
    return row.dtype if row.dtype in native else DEFAULT


def tensor_core_type(row: Row) -> str:
    """Kernels may feed float32 to the tensor cores as float16, so that is what bounds them."""
    return row.dtype if row.dtype in ("bfloat16", "float64") else "float16"


def _mostly_reads(case: CaseInfo) -> bool:
    return case.download_bytes < case.bytes_per_step / 10


def with_rates(row: Row, case: CaseInfo, processor: Processor, tensor_cores: bool) -> Row:
    assert row.compute is not None
    seconds = row.kernel_s or row.compute.median_s
    bytes_per_s = case.steps * case.bytes_per_step / seconds
    flops_per_s = case.steps * case.flops_per_step / seconds
    notes, warnings = list(row.notes), list(row.warnings)
    if row.device == "gpu" and row.kernel_s is None:
        cause = (
            "is not taken here"
            if row.streaming or row.distribution or row.api
            else "needs torch built for CUDA"
        )
        notes.append(f"kernel-only time {cause}, so rates include launch cost")
    dtype = arithmetic_type(row)
    copy_share = fma_share = tensor_share = None
    # The ceilings are those of one rank.
    if (ceilings := processor.ceilings) and not row.distribution:
        copy_share = bytes_per_s / ceilings.copy_bytes_per_s
        if peak := {DEFAULT: ceilings.flops_per_s, **ceilings.typed_flops_per_s}.get(dtype):
            fma_share = flops_per_s / peak
        if tensor_cores and (peak := ceilings.tensor_flops_per_s.get(tensor_core_type(row))):
            tensor_share = flops_per_s / peak
        if copy_share > 1 and case.bytes_per_step * row.fraction <= processor.cache_bytes:
            notes.append("its data fits in the cache, so it can beat the copy ceiling")
        elif 1 < copy_share < _CPU_TRAFFIC and row.device == "cpu":
            notes.append("a CPU's copy also reads each line that it writes, so it can be beaten")
        elif 1 < copy_share < _GPU_READING and _mostly_reads(case):
            notes.append("it writes little, and reading alone is faster than a copy")
        elif copy_share > LEAST_RATIO:  # Nearer than that, it ties with the copy.
            warnings.append(f"bandwidth is {copy_share:.0%} of the measured copy ceiling")
        if fma_share and fma_share > LEAST_RATIO and not tensor_cores:
            warnings.append(f"arithmetic is {fma_share:.0%} of the measured ceiling")
    if tensor_cores:
        kind = tensor_core_type(row)
        own = f"; it reaches {tensor_share:.0%} of their {kind} ceiling" if tensor_share else ""
        notes.append(f"uses tensor cores, which the multiply-add ceiling does not bound{own}")
    return replace(
        row,
        bytes_per_s=bytes_per_s,
        flops_per_s=flops_per_s,
        copy_share=copy_share,
        fma_share=fma_share,
        tensor_share=tensor_share,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )
