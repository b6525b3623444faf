"""k-means' check. One near tie can change a whole run, so the tight part looks at the last pass.

That pass is audited in float64 from the centres that it started from. The passes before it are held
to the float64 run, as far as rounding leaves that run unchanged.
"""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, exact, failed, worst_of

from .inputs import Params
from .reference import add_up, lloyd_in_float64, searcher, squares, sums_by_label

# A label may be this much worse than the nearest: a share of the distance, and a share of the
# squared lengths about the data's middle. Expanding the square in float32 meets it; TF32 does not.
DISTANCE_SLACK, LENGTH_SLACK = 1e-5, 2.0**-21
MEAN_TOLERANCE = 1e-5  # Of a coordinate's scale.
OWN_INERTIA_TOLERANCE, RUN_INERTIA_TOLERANCE = 1e-5, 1e-3
# A run whose inertia is further than this from float64's must be explained by rounding: its centres
# may be at most STRAY times as far from float64's as those of a run with rounding errors put in.
USUAL_INERTIA_ERROR, STRAY = 2e-5, 10
# Small data often has many ties, so it gets more of those runs: as many as this work allows.
MOST_PAIRS, PAIRS_WORK = 16, 1 << 28  # In rows × k × d × passes.
MATCHED = 64  # Fewer coordinates than this can match an earlier pass's by chance.
ULP = 2.0**-23


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    if malformed := _malformed(problem, outputs, expected):
        return malformed
    checks = list(_last_pass(problem, outputs, expected))
    if not problem.params.converge:
        checks.append(_passes(int(outputs["passes"]), int(expected["passes"])))
    if not all(check.passed for check in checks):
        return worst_of(checks)
    return _whole_run(problem, outputs, expected)


def _malformed(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        if (shape := outputs[name].shape) != buffer.shape:
            return failed("shape", f"{name} has shape {shape}, expected {buffer.shape}")
    for name in ("centres", "chosen_by", "inertia"):
        if count := int(np.count_nonzero(~np.isfinite(outputs[name]))):
            return failed("values that are not finite", f"{name} holds {count:,} of them", count)
    labels, k = outputs["labels"], len(problem.inputs["start"])
    if (outside := np.flatnonzero((labels < 0) | (labels >= k))).size:
        row, count = outside[0], len(outside)
        detail = f"labels[{row}] is {labels[row]}, and k={k} ({count:,} are out of range)"
        return failed("labels out of range", detail, count)
    chosen_by = outputs["chosen_by"]
    if (chosen_by == chosen_by[0]).all():  # Every label then ties, so the audit would show nothing.
        slack = RUN_INERTIA_TOLERANCE * (expected["spread"] + np.abs(chosen_by))
        rights = expected["chosen_by"], problem.inputs["start"]
        if not any((np.abs(chosen_by - right) <= slack).all() for right in rights):
            return failed("last pass's centres", "every row of chosen_by is the same wrong centre")
    return None


def _last_pass(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Iterator[Check]:
    points, labels, middle = problem.inputs["points"], outputs["labels"], expected["middle"]
    chosen_by, centres = (outputs[name].astype(np.float64) for name in ("chosen_by", "centres"))
    search, k = searcher(chosen_by), len(centres)
    wrong_rows: list[int] = []

    def audit(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        own, nearest = labels[rows], search(block)
        other = np.flatnonzero(own != nearest)
        point, centre = block[other], chosen_by[own[other]]
        allowed = (1 + DISTANCE_SLACK) * squares(point - chosen_by[nearest[other]])
        allowed += LENGTH_SLACK * (squares(point - middle) + squares(centre - middle))
        wrong = other[squares(point - centre) > allowed]
        wrong_rows.extend(rows.start + wrong[:1])
        block -= centres.take(own, axis=0)
        return len(wrong), sums_by_label(block, own, k), sums_by_label(block**2, own, k)

    mislabelled, gaps, squared_gaps = add_up(points, audit)
    detail = ""
    if mislabelled:
        detail = (
            f"labels[{min(wrong_rows)}] is not a nearest centre "
            f"({mislabelled:,} of {len(points):,})"
        )
    yield Check(mislabelled == 0, "mislabelled points", mislabelled, 0, mislabelled, detail)

    sizes = np.bincount(labels, minlength=k)
    counts = np.maximum(sizes, 1)[:, None]
    means = np.where(sizes[:, None] > 0, centres + gaps / counts, chosen_by)
    # Sums may be about the data's middle, or about the centre that the points chose.
    offsets = np.maximum(np.abs(means - middle), np.abs(means - chosen_by))
    variances = np.abs(squared_gaps / counts - (gaps / counts) ** 2)
    scales = np.maximum(np.sqrt(offsets**2 + variances), expected["spread"])
    yield _centres(points, labels, centres, means, scales)
    yield exact("sizes", outputs["sizes"], sizes)
    inertia, floor = float(outputs["inertia"][0]), 1e-6 * _rounding(outputs)
    yield _inertia(inertia, squared_gaps.sum(), OWN_INERTIA_TOLERANCE, floor, "its own labels")


def _centres(
    points: np.ndarray, labels: np.ndarray, got: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> Check:
    """A coordinate may also carry the error of one float32 running sum over its cluster.

    The rounding errors of unequal terms add as a random walk, but those of equal terms, such as a
    picture's pixel values, all point one way. So the error grows with the root of Σ repeats².
    """
    excess = np.abs(got - means) - MEAN_TOLERANCE * scales - ULP * np.abs(got)
    # Terms far from zero should have been centred, so their size counts only up to a few scales.
    per_term = ULP / 2 * np.clip(np.abs(means), scales, 4 * scales)
    for c in np.flatnonzero((excess > 0).any(axis=1)):
        members = points[labels == c]
        for j in np.flatnonzero((excess[c] > 0) & (excess[c] <= len(members) * per_term[c])):
            repeats = np.unique(members[:, j], return_counts=True)[1]
            excess[c, j] -= per_term[c, j] * np.linalg.norm(repeats)
            if excess[c, j] > 0:
                break
        if (excess[c] > 0).any():  # That settles it, and on large data the rest takes minutes.
            break
    off, detail = np.argwhere(excess > 0), ""
    if len(off):
        at = tuple(off[0])
        detail = (
            f"centres[{at[0]}, {at[1]}] is {got[at]:.9g}, but its points' mean is {means[at]:.9g} "
            f"(up to {len(off):,} of {got.size:,} are off)"
        )
    return Check(not len(off), "coordinates off their mean", len(off), 0, len(off), detail)


def _whole_run(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    """Inertia hardly falls in late passes, so skipped ones show only in where the centres are.

    A suspect result is compared with more float64 runs, which have errors of float32's size put in.
    """
    trail, last = expected["trail"].astype(np.float64), int(expected["passes"])
    scales = np.maximum(np.abs(trail[-1] - expected["middle"]), expected["spread"])
    slack = MEAN_TOLERANCE * scales + ULP * np.abs(trail[-1]) + np.finfo(np.float32).tiny

    def departures(run: Arrays) -> np.ndarray:
        """From the centres after each of the last passes, in units of rounding, at least 1."""
        return 1 + np.array([np.sqrt(np.mean(((run["centres"] - c) / slack) ** 2)) for c in trail])

    def passes_behind(run: Arrays) -> int:
        apart = departures(run)
        return int(apart[::-1].argmin()) if 2 * apart.min() < apart[-1] else 0

    inertia, wanted = float(outputs["inertia"][0]), float(expected["inertia"][0])
    floor, behind, apart = _rounding(outputs), passes_behind(outputs), departures(outputs)

    def verdict(nudged: list[Arrays]) -> Check:
        stray = apart[-1] / max(departures(run)[-1] for run in nudged)
        # Where rounding moves a run about as far, only a close match shows that passes are missing.
        evident = stray > 2 or (slack.size >= MATCHED and STRAY * apart.min() < apart[-1])
        if behind and evident and not any(map(passes_behind, nudged)):
            detail = f"its centres are those after pass {last - behind} of a float64 run of {last}"
            return failed("passes skipped", detail, behind)
        if stray > STRAY:
            detail = (
                f"its centres are {stray:,.0f} times as far from a float64 run's as rounding "
                f"explains, and its inertia is {inertia:.9g} against {wanted:.9g}"
            )
            return Check(False, "departure from a float64 run", float(stray), STRAY, 0, detail)
        explained = 2 * max(abs(float(run["inertia"][0]) - wanted) for run in nudged)
        return _inertia(inertia, wanted, RUN_INERTIA_TOLERANCE, floor + explained, "a float64 run")

    if not behind and abs(inertia - wanted) <= USUAL_INERTIA_ERROR * wanted + floor:
        return _inertia(inertia, wanted, RUN_INERTIA_TOLERANCE, floor, "a float64 run")
    # A tenth of what the last pass may err by is still several times float32's rounding.
    nudge = np.maximum(slack / 10, ULP * np.abs(trail[-1]))
    for nudged in _nudged_runs(problem, expected, nudge):
        if (found := verdict(nudged)).passed:
            break
    return found


def _nudged_runs(
    problem: Problem[Params], expected: Arrays, nudge: np.ndarray
) -> Iterator[list[Arrays]]:
    """Ever longer lists of runs. They come in pairs with opposite errors, so that one of each pair
    settles the first near tie the other way. Every row may need them, so `expected` keeps them."""
    runs = cast(dict[str, Any], expected).setdefault("nudged", [])
    work = len(problem.inputs["points"]) * nudge.size * int(expected["passes"])
    for pair in range(min(MOST_PAIRS, 1 + PAIRS_WORK // work)):
        if len(runs) == 2 * pair:
            for sign in (1, -1):
                run = lloyd_in_float64(problem, sign * nudge, seed=pair)
                runs.append({name: run[name] for name in ("centres", "inertia")})
        yield runs[: 2 * pair + 2]


def _rounding(outputs: Arrays) -> float:
    """The most that rounding the centres to float32 adds to the inertia."""
    return float(np.abs(outputs["sizes"]) @ squares(ULP * outputs["centres"].astype(np.float64)))


def _passes(ran: int, asked: int) -> Check:
    missing = abs(asked - ran)
    detail = f"it ran {ran} passes, not {asked}, so its time is for other work" if missing else ""
    return Check(missing == 0, "passes too few or too many", missing, 0, missing, detail)


def _inertia(got: float, wanted: float, tolerance: float, floor: float, source: str) -> Check:
    scale = wanted + floor / tolerance
    error = abs(got - wanted) / scale if scale else abs(got)
    passed = abs(got - wanted) <= tolerance * scale
    detail = "" if passed else f"inertia is {got:.9g}, against {wanted:.9g} from {source}"
    return Check(bool(passed), f"inertia against {source}", float(error), tolerance, 0, detail)
