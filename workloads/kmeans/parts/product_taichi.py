# mypy: ignore-errors
"""The `product` regime: any shape, as a float32 matrix product.

Centres are ranked by the score |c|² - 2x·c, the squared distance less |x|², with x and c taken from
an origin near the data. Scores within rounding error of the best are then settled by true
distances.

A block owns 128 points, and walks over tiles of centres. A team of 8 threads shares 8 points, and
each member scores an eighth of the centres. A thread thus keeps a tile of 8 × `held` scores in
registers, and each value that it reads from shared memory feeds many multiply-adds.
"""

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import TaichiLauncher

from .plan_taichi import DEPTH, TEAM
from .state_taichi import (
    ALL_LANES,
    CENTRES,
    FAR,
    ORIGIN,
    ROUNDING,
    Array,
    add_lanes,
    label,
    small,
    sums_row,
    update,
)

THREADS = 128  # With more, Taichi's launch bounds allow too few registers for the scores.
ROWS = 128  # The points of a block: TEAM for each team.
Four = ti.types.vector(4, ti.f32)  # Read from shared memory by one instruction.
# Fours from one column of the points to the next in shared memory. The extra one avoids bank
# conflicts when rows are stored as columns.
PITCH = ROWS // 4 + 1


@ti.func
def prepare(state: ti.template(), table: ti.template(), plan: ti.template()):
    """A warp writes a centre as -2c, in the order in which tiles are read, and its |c|²."""
    ti.loop_config(block_dim=32)
    for thread in range(32 * plan.tiles * plan.width):
        c, lane, length = thread >> 5, thread & 31, ti.f64(0.0)
        column = c // plan.width * plan.slabs * DEPTH * plan.width + c % plan.width
        for step in range((plan.slabs * DEPTH - lane + 31) >> 5):
            j, value = 32 * step + lane, ti.f64(0.0)
            if c < plan.k and j < plan.d:
                value = state[CENTRES + c, j] - state[ORIGIN, j]
            table[column + j * plan.width] = ti.f32(-2 * value)
            length += value * value
        total = add_lanes(ti.f32(length), ALL_LANES, 32)
        table[plan.lengths_at + c] = total if c < plan.k else FAR


@ti.func
def centre_of(member, index):
    """A member's `index`th centre. They come in fours, so that it reads 16 bytes at a time."""
    return (index >> 2) * 4 * TEAM + 4 * member + (index & 3)


@ti.func
def score(
    points: ti.template(),
    state: ti.template(),
    table: ti.template(),
    first,
    t,
    plan: ti.template(),
):
    """For each of the team's points: this member's best centre, its score, and the next score.

    Shared memory holds two slabs of DEPTH columns. While one is multiplied, the next is on its
    way from global memory, so a step needs one barrier.
    """
    slab_size, loads = ti.static(DEPTH * plan.width, DEPTH * plan.width // THREADS)
    rows = block.SharedArray((2 * DEPTH * PITCH,), Four)
    columns = block.SharedArray((2 * slab_size // 4,), Four)
    team, member, last = t >> 3, t & 7, points.shape[0] - 1
    starts = [min(first + team + 16 * p, last) * plan.d for p in ti.static(range(TEAM))]
    least = ti.Vector([FAR] * TEAM)
    second, best = least, ti.Vector([0] * TEAM)
    products = [ti.Vector([0.0] * TEAM) for _ in ti.static(range(plan.held))]
    tile, slab = 0, -1
    for step in range(plan.tiles * plan.slabs + 1):
        # Columns past the last are zero in the table, so any finite value will do for them.
        j = min((slab + 1 if slab + 1 < plan.slabs else 0) * DEPTH + member, plan.d - 1)
        at = min(step, plan.tiles * plan.slabs - 1) * slab_size + t
        origin = state[ORIGIN, j]
        next_rows = [points[0, starts[p] + j] for p in ti.static(range(TEAM))]
        next_columns = [table[at + THREADS * i] for i in ti.static(range(loads))]
        filling = (step & 1) * DEPTH
        # Multiply the slab that the last step stored, while the loads above are in flight.
        if step > 0:
            for depth in range(DEPTH):
                level = small((filling ^ DEPTH) + depth)
                row, column = level * PITCH + 2 * team, level * (plan.width // 4) + member
                x = ti.Vector([rows[row + p // 4][p % 4] for p in ti.static(range(TEAM))])
                for i in ti.static(range(plan.held)):
                    products[i] += x * columns[column + i // 4 * TEAM][i % 4]
        for p in ti.static(range(TEAM)):
            rows[(filling + member) * PITCH + (team >> 2) + 4 * p][team & 3] = next_rows[
                p
            ] - ti.f32(origin)
        for i in ti.static(range(loads)):
            columns[(filling * plan.width + t + THREADS * i) >> 2][t & 3] = next_columns[i]
        slab += 1
        # After a tile's last slab, its scores are complete: keep each point's two lowest.
        if slab == plan.slabs:
            for i in ti.static(range(plan.held)):
                c = tile * plan.width + 4 * member + (i // 4 * 4 * TEAM + i % 4)
                value = products[i] + table[plan.lengths_at + c]
                best = ti.select(value < least, c, best)
                second = ti.min(second, ti.max(value, least))
                least = ti.min(least, value)
                products[i] = ti.Vector([0.0] * TEAM)
            tile, slab = tile + 1, 0
        block.sync()
    return best, least, second


@ti.func
def squared_distance(points: ti.template(), i, state: ti.template(), row, t, plan: ti.template()):
    """The squared distance from point i to a row of the state. The team shares the columns."""
    total = 0.0
    for step in range((plan.d + TEAM - 1) // TEAM):
        j = TEAM * step + (t & 7)
        if j < plan.d:
            total += (points[i, j] - ti.f32(state[row, j])) ** 2
    return add_lanes(total, 0xFF << (t & 24), TEAM)


@ti.func
def settle(
    points: ti.template(), i, state: ti.template(), found: ti.template(), at, t, plan: ti.template()
):
    """Point i's nearest centre. From `at` on, `found` has each member's best centre and two lowest
    scores. If no other score is within rounding of the lowest, nothing more is measured.
    """
    best, least, second = ti.static(found)
    winner, lowest, runner_up = 0, FAR, FAR
    for member in range(TEAM):
        value = least[at + member]
        runner_up = min(runner_up, second[at + member], max(value, lowest))
        if value < lowest:
            winner, lowest = best[at + member], value
    # No centre that matters is further than `reach` from the origin, which bounds a score's error.
    length = squared_distance(points, i, state, ORIGIN, t, plan)
    reach = ti.sqrt(length) + ti.sqrt(max(lowest + length, 0))
    limit = lowest + 5 * ROUNDING * reach * ((plan.d + 3) * ti.sqrt(length) + 5 * reach)
    if runner_up <= limit:
        nearest = FAR
        for member in range(TEAM):
            # If a member's second is close too, so may its third be: all its centres are measured.
            measure_all = second[at + member] <= limit
            for index in range(
                plan.tiles * plan.held if measure_all else least[at + member] <= limit
            ):
                c = centre_of(member, index) if measure_all else best[at + member]
                if c < plan.k:
                    distance = squared_distance(points, i, state, CENTRES + c, t, plan)
                    if distance < nearest or (distance == nearest and c < winner):
                        winner, nearest = c, distance
    return winner


@TaichiLauncher
@ti.kernel
def advance(
    points: Array,
    labels: Array,
    state: Array,
    table: Array,
    fresh: ti.i32,
    watch: ti.i32,
    plan: ti.template(),
):
    """Once a block has its scores, each team settles its points and adds them to the sums."""
    update(state, fresh, plan)
    prepare(state, table, plan)
    ti.loop_config(block_dim=THREADS)
    for thread in range((points.shape[0] + ROWS - 1) // ROWS * THREADS):
        bests = block.SharedArray((ROWS * TEAM,), ti.i32)
        leasts = block.SharedArray((ROWS * TEAM,), ti.f32)
        seconds = block.SharedArray((ROWS * TEAM,), ti.f32)
        b, t = thread // THREADS, thread & (THREADS - 1)
        member = t & 7
        best, least, second = score(points, state, table, b * ROWS, t, plan)
        for p in ti.static(range(TEAM)):
            at = p * THREADS + t
            bests[at], leasts[at], seconds[at] = best[p], least[p], second[p]
        block.sync()
        first = b * ROWS + t - member
        for p in range(min(TEAM, points.shape[0] - first)):
            i, at = first + p, p * THREADS + t - member
            c = settle(points, i, state, (bests, leasts, seconds), at, t, plan)
            row = sums_row(b, c, plan)
            for step in range((plan.d - member + TEAM - 1) >> 3):
                state[row, TEAM * step + member] += points[i, TEAM * step + member]
            if member == 0:
                state[row, plan.d] += 1
                label(labels, state, i, c, watch, plan)
