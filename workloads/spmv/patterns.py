"""Where the cases' entries are: each row's start, and each entry's column, in ascending order."""

import numpy as np

from crosskernel.kit import empty


def twenty_seven_points(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point of a side³ grid is joined to those within one step along every axis."""
    columns = empty((side**3, 27), "int32")
    steps = np.arange(-1, 2)
    offsets = (steps[:, None, None] * side + steps[:, None]) * side + steps
    np.add(np.arange(side**3)[:, None], offsets.ravel(), out=columns, dtype=np.int32)
    reached = np.arange(side)[:, None] + steps
    along = (reached >= 0) & (reached < side)
    inside = np.einsum("ia,jb,kc->ijkabc", along, along, along).reshape(columns.shape)
    return np.append(0, inside.sum(axis=1).cumsum()), columns[inside]


def power_law(rng: np.random.Generator, rows: int, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """An entry's row and its column are each rows·u⁴, for a uniform u. Repeats are dropped."""
    places = empty(draws, "int64")
    places[:] = rows * np.square(np.square(rng.random(draws)))
    places *= rows
    places += (rows * np.square(np.square(rng.random(draws)))).astype(np.int64)
    places.sort()
    places = places[np.append(True, places[1:] != places[:-1])]
    return np.searchsorted(places, np.arange(rows + 1) * rows), places % rows
