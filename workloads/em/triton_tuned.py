"""Launches tuned Triton EM, in the regime that plan.py picks: `fused` or `apart`.

`apart` has two forms: register tiles for diagonal covariances (parts/apart_triton.py), and matrix
products for full ones (parts/product_triton.py).
"""

from typing import Any

import triton

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks

from .parts import product_triton
from .parts.apart_triton import expect_kernel, maximise_kernel
from .parts.finish_triton import finish_kernel, finisher, state_buffers
from .parts.fused_triton import fused_kernel
from .plan import MOST_TERMS, fused_grid, plan_for
from .steps import iterate, shares_buffer, total_rows
from .workload import Params

TUNABLE = {
    "resident": (3, 4, 2),  # Fused programs on a multiprocessor, which bounds their registers.
    "batch": (2, 4, 1),  # Points that a fused thread takes in one unrolled turn of its loop.
    "held": (32, 16, 64),  # Scores in a thread's tile, where E is apart.
    "columns": (64, 32, 16),  # Columns in a program's tile of sums, where M is apart.
    "elements": (2048,),  # Values in a block of points, for large full covariances.
}
THREADS, REGISTERS = 128, 1 << 16  # A program's threads, and a multiprocessor's registers.
FEW_CELLS = 16  # A component this small leaves registers for twice the programs.
MOST_GROUP = 64  # Components in a tile: four for each of 16 lanes.


def unused_files(job: Job[Params]) -> list[str]:
    plan = plan_for(job)
    if plan.fused:
        return ["parts/apart_triton.py", "parts/product_triton.py"]
    return [
        "parts/fused_triton.py",
        "parts/apart_triton.py" if plan.full else "parts/product_triton.py",
    ]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    return state_buffers(job) | ({} if plan.fused else {"shares": shares_buffer(job, plan.k)})


def run_products(job: Job[Params]) -> None:
    a, rows = job.arrays, total_rows(job)
    k, d = job.shapes["start"][0], job.shapes["points"][1]
    columns = max(product_triton.LEAST_SIDE, triton.next_power_of_2(d))
    block = max(product_triton.LEAST_SIDE, job.tuning["elements"] // columns)
    constants = (d, k, block, columns)

    def expect(points: Any, step: int) -> None:
        n = len(points)
        product_triton.expect_kernel[(blocks(n, block),)](
            points, a.model, a.shares, a.log_likelihoods, step, rows, n, *constants
        )

    def maximise(points: Any) -> None:
        n = len(points)
        product_triton.maximise_kernel[(blocks(n, block) * k,)](
            points, a.model, a.shares, a.sums, n, *constants
        )

    finish = finisher(job, rows, lambda programs, *rest: finish_kernel[(programs,)](*rest))
    iterate(job, finish, expect, maximise)


def run(job: Job[Params]) -> None:
    plan = plan_for(job)
    if plan.full and not plan.fused:
        run_products(job)
        return
    a, rows, tuning = job.arrays, total_rows(job), job.tuning
    shape, batch = (plan.d, plan.k), tuning["batch"]
    resident = tuning["resident"] * (2 if plan.width <= FEW_CELLS else 1)
    # The interpreter takes its time for each operation, not each element, so it gets taller tiles.
    slots = THREADS if triton.knobs.runtime.interpret else THREADS // plan.lanes
    group = min(MOST_GROUP, triton.next_power_of_2(plan.k))
    block = THREADS * min(tuning["held"], 8 * group) // group
    columns = min(tuning["columns"], triton.next_power_of_2(plan.d))
    launch_fused = TritonLauncher(
        fused_kernel, maxnreg=min(255, REGISTERS // THREADS // resident & -8)
    )
    launch_expect = TritonLauncher(expect_kernel)
    launch_maximise = TritonLauncher(
        maximise_kernel, num_warps=max(1, min(4, columns * group // 512))
    )

    def fused(points: Any, step: int) -> None:
        n = len(points)
        grid = fused_grid(blocks(n, slots * batch), batch, job.hardware.processors * resident)
        arrays = (points, a.model, a.sums, a.log_likelihoods)
        launch_fused(grid, *arrays, step, rows, n, *shape, plan.full, slots, plan.lanes, batch)

    def expect(points: Any, step: int) -> None:
        n, arrays = len(points), (points, a.model, a.shares, a.log_likelihoods)
        launch_expect(blocks(n, block), *arrays, step, rows, n, *shape, block, group)

    def maximise(points: Any) -> None:
        n, arrays = len(points), (points, a.model, a.shares, a.sums)
        grid = blocks(n, MOST_TERMS) * blocks(plan.d, columns) * blocks(plan.k, group)
        launch_maximise(grid, *arrays, n, *shape, MOST_TERMS, columns, group)

    finish = finisher(job, rows, TritonLauncher(finish_kernel, num_warps=1 if plan.fused else 4))
    iterate(job, finish, *((fused,) if plan.fused else (expect, maximise)))
