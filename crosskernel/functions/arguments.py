"""A function's arguments and results, as the named arrays of a Problem and back again."""

import inspect
import math
import numbers
import sys
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..model.dtypes import ALL, name_of, to_numpy
from ..model.problem import Buffer
from ..system.errors import InputError
from .arrays import Kind, convert, is_on_gpu, kind_of, storage_of, strided

TYPES = (*ALL, "bool", "complex64", "complex128")
_SPARSE_PARTS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "coo": ("data", "row", "col"),
}


@dataclass(frozen=True)
class Dense:
    """Stands for an array among the arguments. Its memory is the Problem's input of that name."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...] | None = None  # In elements. None if it is C-ordered.
    offset: int = 0
    requires_grad: bool = False

    @property
    def nbytes(self) -> int:
        """Of its elements, counting a broadcast one once."""
        steps = self.strides or [1] * len(self.shape)
        extents = (extent for extent, step in zip(self.shape, steps, strict=True) if step)
        return math.prod(extents) * to_numpy(self.dtype).itemsize

    def view(self, storage: Any) -> Any:
        if self.strides is None:
            return storage
        return strided(storage[self.offset :], self.shape, self.strides)


@dataclass(frozen=True)
class Sparse:
    """Stands for a SciPy sparse matrix."""

    type: type
    format: str
    shape: tuple[int, ...]
    parts: tuple[Dense, ...]

    def build(self, parts: list[Any], kind: Kind) -> Any:
        named = dict(zip(_SPARSE_PARTS[self.format], parts, strict=True))
        data, first, second = parts
        given = (data, (first, second)) if self.format == "coo" else (data, first, second)
        if kind == "numpy":
            matrix = self.type(given, shape=self.shape)
            for name, part in named.items():  # SciPy may have copied them, out of their bands.
                setattr(matrix, name, part)
            return matrix
        if kind == "cupy":
            sparse = import_module("cupyx.scipy.sparse")
            return getattr(sparse, f"{self.format}_matrix")(given, shape=self.shape)
        if kind != "torch":
            return SimpleNamespace(**named, shape=self.shape)
        import torch

        indices = [torch.stack([first, second])] if self.format == "coo" else [second, first]
        make = getattr(torch, f"sparse_{self.format}_tensor")
        with warnings.catch_warnings():  # They are about this call, which the user did not write.
            warnings.filterwarnings(
                "ignore", "Sparse (invariant checks|.* is in beta)", UserWarning
            )
            return make(*indices, data, self.shape, check_invariants=False)


@dataclass(frozen=True)
class Signature:
    """How to call a function on a Problem's arrays, and what comes back."""

    arguments: tuple[Any, ...] | dict[str, Any]  # With a Dense or a Sparse in each array's place.
    arrays: Mapping[str, Dense]
    kinds: frozenset[Kind]  # That the arrays were made as.
    resident: bool  # Some were made on the GPU.
    # The arguments that the reference changes. Each is an output, under its own name.
    changed: Mapping[str, Buffer] = field(default_factory=dict)
    # The arguments from `empty` that the reference leaves alone. A function may use them freely.
    scratch: Mapping[str, Buffer] = field(default_factory=dict)
    # The output that each returned array is. None where it is only a changed argument again.
    results: tuple[str | None, ...] = ()
    views: frozenset[str] = frozenset()  # The results that the reference gives as views.
    # For a backward pass: the arguments whose gradients are wanted; and by the place of each
    # result, the input that holds its upstream gradient.
    differentiated: tuple[str, ...] = ()
    upstream: Mapping[int, str] = field(default_factory=dict)

    @property
    def writable(self) -> dict[str, Buffer]:
        return {**self.changed, **self.scratch}

    def bind(self, storage: Mapping[str, Any], kind: Kind) -> "Bound":
        """The arguments for a function of that kind, made of a device's arrays."""
        arrays = {n: convert(one.view(storage[n]), kind) for n, one in self.arrays.items()}
        for name in self.differentiated:  # So that the device's own arrays gather no history.
            arrays[name] = arrays[name].detach()

        def filled(_: str, leaf: Any) -> Any:
            if isinstance(leaf, Sparse):
                return leaf.build([arrays[part.name] for part in leaf.parts], kind)
            return arrays[leaf.name] if isinstance(leaf, Dense) else leaf

        upstream = {place: arrays[name] for place, name in self.upstream.items()}
        return Bound(mapped(self.arguments, filled), arrays, self.differentiated, upstream)


@dataclass(frozen=True)
class Bound:
    arguments: tuple[Any, ...] | dict[str, Any]
    arrays: dict[str, Any]  # Those among the arguments, by name.
    differentiated: tuple[str, ...]
    upstream: Mapping[int, Any]

    def call(self, function: Callable[..., Any]) -> Any:
        if isinstance(self.arguments, dict):
            return function(**self.arguments)
        return function(*self.arguments)


def take_apart(made: Any, reference: Callable[..., Any]) -> tuple[Signature, dict[str, np.ndarray]]:
    """What `inputs` returned, as a Signature and host arrays named after the parameters."""
    arrays: dict[str, Dense] = {}
    inputs: dict[str, np.ndarray] = {}
    originals: list[Any] = []

    def dense(name: str, array: Any) -> Dense:
        if kind_of(array) == "taichi" or "sparse" in str(getattr(array, "layout", "")):
            raise InputError(f"the input {name} must be a dense tensor, or NumPy's or SciPy's")
        if isinstance(array, np.ma.MaskedArray | np.matrix):  # Copies of these compute otherwise.
            raise InputError(f"the input {name} is a {type(array).__name__}; give a plain array")
        for earlier, original in zip(arrays.values(), originals, strict=True):
            if original is array:  # It is passed twice, as for an operation in place.
                return earlier
        dtype = supported_type(f"the input {name}", array)
        inputs[name], strides, offset = storage_of(array)
        needs_gradient = getattr(array, "requires_grad", False)
        arrays[name] = Dense(name, tuple(array.shape), dtype, strides, offset, needs_gradient)
        originals.append(array)
        return arrays[name]

    def described(name: str, leaf: Any) -> Any:
        if not ((sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(leaf)):
            return dense(name, leaf) if kind_of(leaf) else leaf
        if leaf.format not in _SPARSE_PARTS:
            raise InputError(f"the input {name} is a {leaf.format} matrix; give its .tocsr()")
        parts = (dense(f"{name}.{p}", getattr(leaf, p)) for p in _SPARSE_PARTS[leaf.format])
        return Sparse(type(leaf), leaf.format, leaf.shape, tuple(parts))

    arguments: tuple[Any, ...] | dict[str, Any]
    if isinstance(made, dict):
        arguments = {name: mapped(value, described, name) for name, value in made.items()}
    else:
        given = made if isinstance(made, tuple | list) else (made,)
        named = zip(_parameter_names(reference, len(given)), given, strict=True)
        arguments = tuple(mapped(value, described, name) for name, value in named)
    if not arrays:
        raise InputError("`inputs` returned no array; it must return the functions' arguments")
    kinds = frozenset(kind for array in originals if (kind := kind_of(array)))
    return Signature(arguments, arrays, kinds, any(map(is_on_gpu, originals))), inputs


def supported_type(what: str, array: Any) -> str:
    with suppress(TypeError):
        if name_of(array.dtype) in TYPES:
            return name_of(array.dtype)
    raise InputError(f"{what} is {array.dtype}, which is not supported; use {', '.join(TYPES)}")


def results_of(returned: Any, name: str = "result") -> Iterator[tuple[str, Any]]:
    """The arrays and numbers that a function returned, with names such as "result[1]"."""
    if isinstance(returned, tuple | list):
        for index, item in enumerate(returned):
            yield from results_of(item, f"{name}[{index}]")
    elif kind_of(returned) or isinstance(returned, numbers.Number | np.generic):
        yield name, returned
    elif isinstance(returned, Mapping):
        for key in sorted(returned, key=str):
            yield from results_of(returned[key], f"{name}[{key}]")
    elif returned is not None:
        raise TypeError(f"it returned a {type(returned).__name__}, which is no dense array")


def mapped(tree: Any, change: Callable[[str, Any], Any], name: str = "") -> Any:
    """The same nest of tuples, lists and dictionaries, with each other value changed."""
    if type(tree) in (tuple, list):
        return type(tree)(mapped(item, change, f"{name}[{i}]") for i, item in enumerate(tree))
    if isinstance(tree, tuple) and hasattr(tree, "_make"):  # A named tuple.
        return tree._make(mapped(tuple(tree), change, name))
    if type(tree) in (dict, OrderedDict):
        return type(tree)((k, mapped(item, change, f"{name}[{k}]")) for k, item in tree.items())
    return change(name, tree)


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Functions written in C may not say.
        parameters = []
    names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    names = [f"{name}_" if name == "result" else name for name in names]
    return [*names, *(f"args[{number}]" for number in range(len(names), count))][:count]
