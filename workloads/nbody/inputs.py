"""Finding the bodies in a table, and putting them in units that float32 can work in."""

import dataclasses
import math
import re
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from crosskernel.kit import Buffer, InputError, Problem, Table, TableParams, counted, listing

# Kernels form mass/distance³. If masses and distances are within this factor of 1, that is well
# within float32's range. Otherwise the units are changed.
_ORDINARY = 2.0**24
_WIDEST = 1e18  # The most softenings that the bodies may span. Its cube is about 2^180.
_ROLES = ("x", "y", "z", "mass")
# Such as "X", "pos_x", "x (kpc)", "m" and "mass_kg". Not "vx", or "x_velocity".
_UNIT = r"(\W*[(\[].*|[ _](k?m|au|[km]?pc|ly|k?g|msun|solar))?"
_LENGTH = re.compile(r"[ _(\[]([kcm]?m|au|[km]?pc|ly)[ )\]]*$")
_NAMES = (
    *(rf"((pos|position)[ _.]?|[pr]_?)?{axis}([ _.]?(pos|position))?{_UNIT}" for axis in "xyz"),
    rf"(m|mass|masses){_UNIT}",
)
# Names that say nothing against their place: a common stem with numbers, as in "V1" or "col_2".
_NUMBERED = re.compile(r"(\D*)\d+")
_LETTERS = (("a",), ("b",), ("c",), ("d", "w", "weight"))


class Params(TableParams, frozen=True, kw_only=True):
    # A length. It keeps the pull of a very near body finite, and a body's pull on itself 0.
    softening: Annotated[float, Meta(ge=1e-30, le=1e30)] = 0.01


def body_columns(table: Table, params: Params, file: str) -> tuple[list[int], tuple[str, ...]]:
    """Where x, y, z and the mass are in the table, and a note unless that is plain."""
    columns, notes = _find_columns(table, params, file)
    axes = [table.names[column] for column in columns[:3]]
    if len({unit[1] for name in axes if (unit := _LENGTH.search(name.lower()))}) > 1:
        raise InputError(f"{file}: {listing(axes)} are in different units; convert them to one")
    # No pull exceeds mass/softening², and the norm adds up those of all bodies on all others.
    heaviest = float(np.abs(table.values[:, columns[3]].astype(np.float64)).max())
    if math.isinf(heaviest / params.softening**2 * 4 * len(table.values) ** 1.5):
        raise InputError(
            f"{file}: with a mass of {heaviest:.3g} and a softening of {params.softening:.3g}, "
            "accelerations could overflow float64; give the masses in a larger unit"
        )
    return columns, notes


def _find_columns(table: Table, params: Params, file: str) -> tuple[list[int], tuple[str, ...]]:
    names = table.names
    named = [
        [i for i, name in enumerate(names) if re.fullmatch(pattern, name.strip().lower())]
        for pattern in _NAMES
    ]
    if all(len(found) == 1 for found in named):
        columns = [found[0] for found in named]
        others = [name for i, name in enumerate(names) if i not in columns]
        return columns, (f"{file}: not used: {listing(others)}",) if others else ()
    if len(names) == len((params.columns or "").split(",")) == 4:
        return [0, 1, 2, 3], ()
    choose = f"choose {', '.join(_ROLES)} in that order with --set columns=A,B,C,D"
    if len(names) != 4 or not _may_be_in_order(names, named):
        raise InputError(
            f"{file} has {counted(len(names), 'numeric column')} ({listing(names)}); {choose}"
        )
    if not named[3] and (table.values[:, 3] < 0).any():
        raise InputError(
            f"{file}: its last column has negative values, so may not be the mass; {choose}"
        )
    return [0, 1, 2, 3], (f"{file}: columns {listing(names)} are taken as {listing(_ROLES)}",)


def _may_be_in_order(names: tuple[str, ...], named: list[list[int]]) -> bool:
    """Whether each of four names is that of its place, or else is only a placeholder."""
    if any(i != place for place, found in enumerate(named) for i in found):
        return False
    folded = [name.strip().lower() for name in names]
    others = [name for i, name in enumerate(folded) if not named[i] and name not in _LETTERS[i]]
    stems = {match[1] if (match := _NUMBERED.fullmatch(name)) else None for name in others}
    # Beside a name such as "x", a stem means something: "v1" is a velocity.
    return None not in stems and len(stems) <= 1 and (stems <= {""} or not any(named[:3]))


def gravitating(positions: np.ndarray, masses: np.ndarray, params: Params) -> Problem[Params]:
    """`bodies` has a row of x, y, z and mass for each. Its units are the caller's if they can be,
    and otherwise powers of two times those, which rounds nothing."""
    span, heaviest = float(np.ptp(positions, axis=0).max()), float(np.abs(masses).max())
    softening, length, mass, notes = params.softening, 1.0, 1.0, tuple[str, ...]()
    if span and not 1 / _WIDEST <= span / softening <= _WIDEST:
        raise InputError(
            f"the bodies span {span:.3g} and the softening is {softening:.3g}, which float32 "
            "cannot hold together; give --set softening in the positions' units, within "
            f"{_WIDEST:.0e} times their span"
        )
    if not all(
        1 / _ORDINARY <= size <= _ORDINARY for size in (span or 1, softening, heaviest or 1)
    ):
        length = _power_of_two(math.sqrt(softening * max(span, softening)))
        mass = _power_of_two(heaviest)
        params = structs.replace(params, softening=softening / length)
        notes = (f"kernels work in units of {length:.3g} for length and {mass:.3g} for mass",)
    bodies = np.empty((len(masses), 4), np.float32)
    bodies[:, :3], bodies[:, 3] = positions / np.float64(length), masses / np.float64(mass)
    problem = Problem({}, {}, params, "", notes=notes, context={"units": (length, mass)})
    return with_bodies(problem, bodies)


def with_bodies(problem: Problem[Params], bodies: np.ndarray) -> Problem[Params]:
    outputs = {"accelerations": Buffer((len(bodies), 3))}
    shape = "1 body" if len(bodies) == 1 else f"{len(bodies):,} bodies"
    return dataclasses.replace(problem, inputs={"bodies": bodies}, outputs=outputs, shape=shape)


def _power_of_two(size: float) -> float:
    return math.ldexp(0.5, math.frexp(size)[1])
