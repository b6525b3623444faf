"""`crosskernel list`: the workloads, with their cases, variants and parameters."""

from typing import Annotated

import msgspec
import typer

from ..harness.planning.plan import LAUNCH, launch_settings
from ..model.backend_catalogue import find_backends
from ..model.catalogue import built_in, find_workload
from ..model.workload import Workload


def list_workloads(
    workloads: Annotated[list[str] | None, typer.Argument(metavar="WORKLOAD")] = None,
) -> None:
    """Show the workloads, with their cases, variants, peers and parameters."""
    print("\n\n".join(_describe(find_workload(name)) for name in workloads or built_in()))


def _describe(workload: Workload) -> str:
    info, implementations = workload.info(), workload.implementations(find_backends())
    lines = [f"{info.name}: {info.title} ({info.pattern})", "  cases (* by default)"]
    for index, case in enumerate(workload.cases.values()):
        about = f"{case.about} ({case.dtype})" if case.dtype else case.about
        lines.append(f"    {case.name + '*' * (case.default or index == 0):<12}{about}")
    lines.append("  variants")
    for backend in dict.fromkeys(one.backend for one in implementations):
        variants = (one.variant for one in implementations if one.backend == backend)
        lines.append(f"    {backend:<12}{', '.join(variants)}")
    defaults = {
        field.encode_name: None if field.default is msgspec.NODEFAULT else field.default
        for field in msgspec.structs.fields(workload.params_type)
    }
    lists = {
        "types": list(workload.dtypes),
        "peers": [peer.name for peer in workload.peers()],
        "parameters": [k if value is None else f"{k}={value}" for k, value in defaults.items()],
        "tunable": sorted(
            {
                key if key in launch_settings(workload, one) else LAUNCH + key
                for one in implementations
                for key in one.tunable
            }
        ),
    }
    lines += [f"  {title:<14}{', '.join(names)}" for title, names in lists.items() if names]
    return "\n".join(lines)
