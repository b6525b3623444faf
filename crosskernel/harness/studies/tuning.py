"""Searching each implementation's launch parameters, and storing the winner."""

import dataclasses
import math
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from ...model.implementation import Implementation
from ...model.workload import Workload
from ...record.schema import Row, Search
from ...record.search import search, winner_of
from ...record.tuning_cache import Winner, save_winner
from ...system.errors import InputError
from ..folders import tuning_folder
from ..options import Options
from ..planning.plan import PlannedRow, plan, validate
from ..session import Session


def tuning_session(
    workload: Workload, options: Options, command: str, say: Callable[[str], None]
) -> Session:
    """A session for `tune`: by default, of the tuned variants on the workload's first case."""
    validate([workload], options)
    first = () if options.inputs else (next(iter(workload.cases)),)
    asked = dataclasses.replace(
        options, peers=False, variants=options.variants or ("tuned",), cases=options.cases or first
    )
    planned_rows = [planned for planned in plan(workload, asked) if _space(planned)]
    if not planned_rows:
        raise InputError(
            f"none of these implementations of {workload.name} declares TUNABLE, so there is "
            "nothing to search; see `crosskernel list`"
        )
    return Session(planned_rows, options, command, say)


def tune(session: Session, planned: PlannedRow, most_candidates: int, store: bool) -> None:
    found = Search(
        workload=planned.workload.name,
        case=planned.case_name,
        backend=planned.backend,
        variant=planned.variant,
        space=_space(planned),
        most_candidates=most_candidates,
    )
    default = {key: values[0] for key, values in found.space.items()}

    def measure(tuning: Mapping[str, int], brief: bool = False) -> Row:
        aside = "".join(f" {key}={value}" for key, value in tuning.items())
        row = session.measure(dataclasses.replace(planned, tuning=tuning), brief, aside)
        return replace(row, tuning=dict(tuning))  # Also where it never started.

    def cost(tuning: Mapping[str, int]) -> float:
        """A candidate's compute time. Transfers are left out, as their noise would hide a gain."""
        found.candidates.append(row := measure(tuning, brief=True))
        session.save()
        return row.compute.median_s if row.outcome == "ok" and row.compute else math.inf

    first = measure(default)
    session.run.searches.append(found)
    if first.outcome != "ok" or first.extrapolated:
        over = "a call takes longer than --budget; raise that, or tune a smaller problem"
        found.skipped = over if first.outcome == "ok" else first.reason
        session.keep(first)
        return
    best = search(found.space, cost, most_candidates)
    found.default = measure(default)
    if best != default:
        found.best = measure(best)
    winner = winner_of(found) or found.default
    # The default's first call was the only cold one.
    session.keep(replace(winner, compile_s=first.compile_s, compile_cache=first.compile_cache))
    if store and winner.outcome == "ok":
        kept = Winner(
            key=session.winner_key(planned),
            tuning=winner.tuning,
            shape=session.turn_to(planned).problem.shape,
            measured=session.run.started,
        )
        save_winner(kept, tuning_folder())
        found.stored = True
        session.save()


def _space(planned: PlannedRow) -> dict[str, tuple[int, ...]]:
    """A parameter that the user set is held there."""
    assert isinstance(planned.program, Implementation)
    return {
        key: (planned.tuning[key],) if key in planned.tuning else tuple(values)
        for key, values in planned.program.tunable.items()
    }
