"""What a sweep varies, from `--over`."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from ...model.problem import Case
from ...model.settings import make_params, positive_integer
from ...model.workload import Workload
from ...record.schema import Setting
from ...system.errors import InputError
from ..options import Options

SIZE, THREADS, AND_SO_ON = "size", "threads", "..."
# By default, a sweep has this many sizes, each smaller than the last by this factor.
STEP, STEPS = 4, 7
_ALIGNMENT = 16  # An extent that lost this would send some kernels down a slower path.
_MOST_POINTS = 1000


@dataclass(frozen=True)
class Axis:
    over: str
    values: tuple[Setting, ...]  # In the order that they run.
    extents: Mapping[str, int] = field(default_factory=dict)  # That grow together, as they start.
    chosen_here: bool = False  # Nobody asked for these values, so a refused one is left out.

    def options_at(self, value: Setting, options: Options) -> Options:
        if self.over == THREADS:
            return dataclasses.replace(options, threads=int(str(value)))
        changed = self._extents_at(float(str(value))) if self.extents else {self.over: value}
        return dataclasses.replace(options, settings={**options.settings, **changed})

    def nearest(self, size: float) -> int:
        """A size that the extents can have."""
        return math.prod(self._extents_at(size).values())

    def _extents_at(self, size: float) -> dict[str, int]:
        scale = (size / math.prod(self.extents.values())) ** (1 / len(self.extents))
        return {key: max(1, round(extent * scale)) for key, extent in self.extents.items()}

    def between(self, low: float, high: float) -> int:
        return self.aligned(math.sqrt(low * high))

    def aligned(self, size: float) -> int:
        extents = self._extents_at(size).values()
        return self.nearest(math.prod(_aligned(extent) for extent in extents))


def growing_extents(workload: Workload, case: Case) -> list[str]:
    """The extents that make up a case's size: those that its smaller sizes cut."""
    full = case.sizes["full"]
    for smaller in (case.sizes["small"], case.sizes["tiny"]):
        extents = workload.extents(case, "full")
        if cut := [key for key in extents if int(str(full[key])) > int(str(smaller[key]))]:
            return cut
    return []


def make_axes(
    texts: Sequence[str], workload: Workload, case: Case | None, options: Options
) -> list[Axis]:
    """First the one that curves are drawn along: threads, or else a size, or else the first."""
    axes = [make_axis(text, workload, case, options) for text in texts]
    keys = [key for axis in axes for key in axis.extents or [axis.over]]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(f"two --over options vary {key}; list its values in one of them")
    if math.prod(len(axis.values) for axis in axes) > _MOST_POINTS:
        raise InputError(f"--over: that is more than {_MOST_POINTS:,} points")
    return sorted(axes, key=lambda axis: (axis.over != THREADS, not axis.extents))


def make_axis(text: str, workload: Workload, case: Case | None, options: Options) -> Axis:
    over, equals, listed = (part.strip() for part in text.partition("="))
    words = [word.strip() for word in listed.split(",")] if equals else []
    if "" in words:
        raise InputError(f"--over {text}: a value is missing; write it as k=2,8,64")
    if over == THREADS:
        counts = _whole_numbers(over, words or ["1", "2", "4", AND_SO_ON], options.threads)
        # All threads come first, since the ceilings and the GPU's rows are measured there.
        return Axis(over, tuple(sorted({1, *counts}, reverse=True)))
    if over == SIZE or (case and over in workload.extents(case, options.size)):
        return _size_axis(over, words, workload, case, options)
    if not words:
        raise InputError(f"--over {over}: list its values, as in {over}=2,8,64")
    if over not in workload.parameters or AND_SO_ON in words:
        return Axis(over, tuple(_whole_numbers(over, words)))
    params = [make_params(workload.params_type, {over: word}) for word in words]
    typed = [msgspec.to_builtins(one)[over] for one in params]
    numeric = all(isinstance(value, int | float) for value in typed)
    return Axis(over, tuple(sorted(set(typed)) if numeric else dict.fromkeys(words)))


def _size_axis(
    over: str, words: list[str], workload: Workload, case: Case | None, options: Options
) -> Axis:
    if case is None:
        raise InputError(
            "your file has one size; sweep a parameter, as in --over k=2,8,64, or leave --input out"
        )
    keys = growing_extents(workload, case) if over == SIZE else [over]
    if not keys:
        extents = ", ".join(workload.extents(case, options.size)) or "it has none"
        raise InputError(
            f'the case "{case.name}" has no extent that grows with --size; give another --case, '
            f"or name an extent or a parameter with --over (extents: {extents})"
        )
    settings = {**case.sizes[options.size], **options.settings}
    extents_now = {key: positive_integer(key, settings[key]) for key in keys}
    axis = Axis("×".join(keys), (), extents_now, chosen_here=not words)
    own = math.prod(extents_now.values())
    sizes = _whole_numbers(over, words) if words else [own / STEP**n for n in range(STEPS)]
    if not words and len(keys) > 2 and not any(n % _ALIGNMENT for n in extents_now.values()):
        sizes = [axis.aligned(size) for size in sizes]  # A cube root of STEP would give odd sides.
    return dataclasses.replace(axis, values=tuple(sorted({axis.nearest(size) for size in sizes})))


def _whole_numbers(key: str, words: list[str], usual_end: int | None = None) -> list[int]:
    """`1,2,4,...,64` goes on by its last ratio, and `10,20,30,...,90` by its last difference."""
    if AND_SO_ON not in words:
        return sorted({_whole(key, word) for word in words})
    at = words.index(AND_SO_ON)
    first, rest = ([_whole(key, word) for word in part] for part in (words[:at], words[at + 1 :]))
    end = rest[0] if rest else usual_end
    if end is None or len(first) < 2 or first[-1] <= first[-2]:
        raise InputError(
            f'--over {key}: "..." needs rising values before it and a last one after it, as in '
            f"{key}=1,2,4,...,64"
        )
    *earlier, before, last = first
    adds = last % before or (earlier and last - before == before - earlier[-1])
    values = first
    while values[-1] < end:
        if len(values) > _MOST_POINTS:
            raise InputError(f"--over {key}: that is more than {_MOST_POINTS:,} points")
        values.append(values[-1] + last - before if adds else values[-1] * last // before)
    return sorted({*(value for value in values if value < end), end, *rest})


def _whole(key: str, word: str) -> int:
    try:
        return positive_integer(key, word)
    except InputError:
        raise InputError(f'--over {key}: "{word}" is not a whole number of at least 1') from None


def _aligned(extent: int) -> int:
    return extent if extent < 8 * _ALIGNMENT else _ALIGNMENT * round(extent / _ALIGNMENT)
