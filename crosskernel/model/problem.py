"""What a workload hands to an implementation, and how it names its cases."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ..record.schema import Setting
from ..system.errors import TooLarge
from ..system.mapped import place_of
from ..system.memory import require_host_memory
from .dtypes import DEFAULT, is_float, name_of

P = TypeVar("P")
Size = Literal["tiny", "small", "full"]
Arrays = Mapping[str, np.ndarray]

# Kernels index with 32 bits, and the last block of a grid may reach past the end of its array.
MAX_ELEMENTS = 2**31 - 2**24
_EXACT_EXTENT = 128  # Kernels are specialised on short extents, such as a point's dimensions.


@dataclass(frozen=True, init=False)
class Buffer:
    """An array that does not exist yet. Its type may be NumPy's, a backend's own, or a name."""

    shape: tuple[int, ...]
    dtype: str  # NumPy's name for it, however it was given.

    def __init__(self, shape: int | Sequence[int], dtype: Any = "float32") -> None:
        object.__setattr__(self, "shape", _extents(shape))
        object.__setattr__(self, "dtype", name_of(dtype))
        require_indexable(self.shape)

    @classmethod
    def like(cls, array: np.ndarray) -> "Buffer":
        return cls(array.shape, array.dtype.name)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Problem(Generic[P]):
    """Inputs, and the outputs to be computed from them.

    Inputs keep their types. They become C-ordered and native-endian, since kernels ignore strides.
    One that is mapped read-only from a file, and is both already, stays mapped.
    """

    inputs: Arrays
    outputs: Mapping[str, Buffer]
    params: P
    shape: str  # In words: "273,280×3, k=64".
    notes: tuple[str, ...] = ()
    context: Mapping[str, Any] = field(default_factory=dict)  # For the workload; never uploaded.

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", {n: _plain(a) for n, a in self.inputs.items()})

    @property
    def dtype(self) -> str:
        """The type of its largest input, among those of floats if there are any."""
        ranked = sorted(self.inputs.values(), key=lambda a: (not is_float(a.dtype), -a.size))
        return name_of(ranked[0].dtype) if ranked else DEFAULT

    @property
    def upload_bytes(self) -> int:
        return sum(array.nbytes for array in self.inputs.values())

    @property
    def download_bytes(self) -> int:
        return sum(buffer.nbytes for buffer in self.outputs.values())


@dataclass(frozen=True)
class Work:
    """The least that any implementation must do in one call."""

    bytes_per_step: int
    flops_per_step: int
    steps: int = 1
    step_name: str = "call"
    # For a generalised reduction: the size of one partial result, and how many times the
    # arithmetic of one call uses each input byte.
    reduction_bytes: int = 0
    uses_per_byte: float = 0.0
    # Where the field quotes its rates in something else: "cell updates", and how many a step has.
    item_name: str = ""
    items_per_step: int = 0
    integer: bool = False  # Its operations size its parts, but meet no floating-point ceiling.


@dataclass(frozen=True)
class Rows:
    """The inputs and outputs that have a row for each item of data, along their first axis.

    A problem can be cut along them: into chunks that are streamed, and into ranks' shards. The
    implementations of a `map` are run once on each piece. Those of a `reduction` walk the pieces
    with `job.chunks`, and call `job.merge` before they use what they summed.
    """

    kind: Literal["map", "reduction"]
    names: tuple[str, ...]
    sharded: bool = True  # If not, each rank has all rows and takes a `job.share` of other work.


@dataclass(frozen=True)
class Case:
    """A named, seeded problem.

    `sizes` holds the settings for each size. Those that are fields of the workload's `Params` go
    there; the others are extents, passed as `make(params, rng, **extents)`.
    """

    name: str
    about: str
    make: Callable[..., Problem[Any]]
    sizes: Mapping[Any, Mapping[str, Setting]]
    default: bool = False  # A workload's first case is a default anyway.
    dtype: str | None = None  # Its type unless one is chosen. None means the first of DTYPES.


def fewer_steps(steps: int, fraction: float, least: int) -> tuple[int, float]:
    """For `shrink`: the steps to keep, and the fraction of each that is then wanted.

    Steps go first, since less data would be shared out among threads and caches differently.
    """
    cut = min(round(1 / fraction), 1 << max(0, (steps // least).bit_length() - 1))
    return steps // cut, fraction * cut


def format_shape(shape: tuple[int, ...]) -> str:
    return "×".join(f"{extent:,}" for extent in shape)


def require_indexable(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise TooLarge(
            f"an array of {format_shape(shape)} is too large: kernels index with 32 bits, "
            f"which allows {MAX_ELEMENTS:,} elements"
        )


def empty(shape: int | Sequence[int], dtype: Any = "float32") -> np.ndarray:
    """`numpy.empty`, but what cannot fit or be indexed is refused before it is allocated."""
    shape, dtype = _extents(shape), name_of(dtype)
    need_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    require_host_memory(need_bytes, f"an array of {format_shape(shape)}")
    return np.empty(Buffer(shape, dtype).shape, dtype)


def _extents(shape: Any) -> tuple[int, ...]:
    """As Python's integers, whose product cannot overflow."""
    extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    return extents


def _plain(array: np.ndarray) -> np.ndarray:
    dtype = np.dtype(array.dtype.name)
    if array.dtype == dtype and array.flags.aligned and place_of(array):
        # It may be streamed, and then only its rows need be countable.
        require_indexable(array.shape[:1])
        return np.asarray(array)
    require_indexable(array.shape)
    if not array.flags.c_contiguous:
        require_host_memory(array.nbytes, f"a copy of {format_shape(array.shape)}")
    return np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED", "WRITEABLE", "ENSUREARRAY"))


def shape_class(problem: Problem[Any]) -> str:
    """Every array's shape, with long extents rounded up to a power of two."""

    def rounded(extent: int) -> int:
        return extent if extent <= _EXACT_EXTENT else 1 << (extent - 1).bit_length()

    arrays: dict[str, Any] = {**problem.inputs, **problem.outputs}
    return " ".join(
        f"{name}[{','.join(str(rounded(extent)) for extent in array.shape)}]"
        for name, array in arrays.items()
    )
