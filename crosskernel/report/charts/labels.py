"""Placing labels beside points so that they cover neither each other nor anything drawn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Point = tuple[float, float]

_MARKER_RADIUS = 5.0
_UNLABELLED_WIDTH = 9.0
_TOUCHING = 9.0  # A label this near to another marker reads as that marker's.
_DISTANCES = (7.0, 15.0, 26.0, 40.0, 58.0, 80.0)
# In order of preference: beside, above and below, then the diagonals.
_ANGLES_DEGREES = (0, 180, 90, 270, 35, 325, 145, 215, 60, 300, 120, 240)


@dataclass(frozen=True)
class Box:
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, centre: Point, width: float, height: float) -> "Box":
        x, y = centre
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def overlaps(self, other: "Box") -> bool:
        apart_in_x = self.right <= other.left or other.right <= self.left
        return not (apart_in_x or self.top <= other.bottom or other.top <= self.bottom)

    def holds(self, other: "Box") -> bool:
        within_x = self.left <= other.left and other.right <= self.right
        return within_x and self.bottom <= other.bottom and other.top <= self.top

    def nearest(self, point: Point) -> Point:
        x, y = point
        return min(max(x, self.left), self.right), min(max(y, self.bottom), self.top)


def place_labels(
    points: Sequence[Point],
    widths: Sequence[float],
    height: float,
    frame: Box,
    lines: Sequence[Box] = (),
    unlabelled: Sequence[Point] = (),
) -> list[Box]:
    """A box for each point's label, as near to it as there is room. All in one unit of length."""
    markers = [Box.around(point, 2 * _MARKER_RADIUS, 2 * _MARKER_RADIUS) for point in points]
    markers += [Box.around(point, _UNLABELLED_WIDTH, _UNLABELLED_WIDTH) for point in unlabelled]
    marked = [*points, *unlabelled]
    placed: dict[int, Box] = {}

    def cost(box: Box, index: int) -> float:
        gap = math.dist(points[index], box.nearest(points[index]))
        covered = sum(box.overlaps(other) for other in [*markers, *placed.values()])
        # A reader takes a label to belong to the marker that is nearest to it.
        gaps = [math.dist(p, box.nearest(p)) for p in marked if p != points[index]]
        rivals = sum(other < gap + 2 for other in gaps)
        touching = sum(other < min(_TOUCHING, gap + 2) for other in gaps)
        crossed = sum(box.overlaps(line) for line in lines)
        struck = any(
            _leader_crosses(points[index], box, other) or _leader_crosses(points[i], other, box)
            for i, other in placed.items()
        )
        # A line that passes under another marker seems to start there.
        astray = sum(
            _leader_crosses(points[index], box, marker)
            for marker in markers
            if marker.nearest(points[index]) != points[index]
        )
        faults = 1000 * (covered + 3 * (not frame.holds(box))) + 60 * struck + 120 * astray
        return faults + 14 * rivals + 50 * touching + 24 * crossed + gap

    def crowding(index: int) -> float:
        return sum(1 / (1 + math.dist(points[index], point)) for point in points)

    for index in sorted(range(len(points)), key=crowding, reverse=True):
        options = _candidates(points[index], widths[index], height)
        placed[index] = min(options, key=lambda box: round(cost(box, index)))
    return [placed[index] for index in range(len(points))]


def _leader_crosses(point: Point, label: Box, other: Box) -> bool:
    """Whether the line from a point to its label runs through another label."""
    (x0, y0), (x1, y1) = point, label.nearest(point)
    if not other.overlaps(Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))):
        return False
    along = ((x0 + (x1 - x0) * i / 10, y0 + (y1 - y0) * i / 10) for i in range(11))
    return any(other.nearest(spot) == spot for spot in along)


def _candidates(point: Point, width: float, height: float) -> Iterator[Box]:
    for distance in _DISTANCES:
        for degrees in _ANGLES_DEGREES:
            dx, dy = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            x = point[0] + distance * dx + _side(dx) * width / 2
            y = point[1] + distance * dy + _side(dy) * height / 2
            yield Box.around((x, y), width, height)


def _side(component: float) -> float:
    return 0.0 if abs(component) < 0.01 else math.copysign(1.0, component)


def spread(wanted: Sequence[float], sizes: Sequence[float], low: float, high: float) -> list[float]:
    """Centres along one line, in the order of those wanted and near them, that do not overlap."""
    order = sorted(range(len(wanted)), key=wanted.__getitem__)
    places = list(wanted)
    for index in order:
        places[index] = max(places[index], low + sizes[index] / 2)
        low = places[index] + sizes[index] / 2
    for index in reversed(order):
        places[index] = min(places[index], high - sizes[index] / 2)
        high = places[index] - sizes[index] / 2
    return places
