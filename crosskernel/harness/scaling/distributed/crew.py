"""Collective operations (merging and gathering) among the ranks that share a problem."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np
import torch
import torch.distributed as dist

from ....model.dtypes import as_tensor

T = TypeVar("T")
Collectives = Literal["nccl", "gloo"]


@cache
def _group(count: int, collectives: Collectives, timeout_s: float) -> Any:
    return dist.new_group(list(range(count)), timedelta(seconds=timeout_s), collectives)


class Crew:
    """The first `count` ranks. Every rank must make it, whether or not it belongs."""

    def __init__(
        self, count: int, collectives: Collectives, timeout_s: float, wait: Callable[[], None]
    ) -> None:
        self.count, self.collectives, self.wait_for_device = count, collectives, wait
        self.rank: int = dist.get_rank()
        self._hosts = _group(count, "gloo", timeout_s)
        self._devices = _group(count, collectives, timeout_s)
        self.trusted = False  # Until a whole call has shown that the ranks merge alike.
        self.reset()

    @property
    def includes_me(self) -> bool:
        return self.rank < self.count

    def reset(self) -> None:
        self.communication_s, self.merges, self.merged_bytes = 0.0, 0, 0

    def merge(self, *arrays: Any) -> None:
        self.wait_for_device()
        shapes = tuple(tuple(array.shape) for array in arrays)
        if not self.trusted and len({*self.exchange(shapes)}) > 1:
            raise ValueError(
                "the ranks' partial results differ in shape; size them by job.most_rows"
            )
        with self._communicating():
            for array in arrays:
                tensor = _shared_tensor(array)
                packed = tensor.contiguous()
                dist.all_reduce(packed, group=self._devices if tensor.is_cuda else self._hosts)
                if packed is not tensor:
                    tensor.copy_(packed)
                self.merged_bytes += tensor.nbytes
            self.merges += 1
            self.wait_for_device()

    def gather(self, own: T) -> list[T]:
        """In the ranks' order on rank 0, and empty on the others."""
        with self._communicating():
            parts: list[Any] = [None] * self.count if self.rank == 0 else []
            dist.gather_object(own, parts or None, dst=0, group=self._hosts)
        return parts

    def exchange(self, own: T) -> list[T]:
        parts: list[Any] = [None] * self.count
        dist.all_gather_object(parts, own, group=self._hosts)
        return parts

    def barrier(self) -> None:
        dist.barrier(group=self._hosts)

    @contextmanager
    def _communicating(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.communication_s += time.perf_counter() - start


def _shared_tensor(array: Any) -> Any:
    """Over the same memory."""
    if isinstance(array, torch.Tensor):
        return array
    return as_tensor(array) if isinstance(array, np.ndarray) else torch.from_dlpack(array)
