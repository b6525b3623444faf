"""Letting a Triton file that was written for a GPU run, unchanged, in Triton's interpreter."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from ..devices.gpu import NO_GPU, find_gpu
from ..launchers import triton_bfloat16
from ..system.errors import Unavailable

_INTERPRETER = "triton.runtime.interpreter"


@contextmanager
def interpreting(on_launch: Callable[[], object] = lambda: None) -> Iterator[None]:
    """`on_launch` is called for each kernel that is interpreted. Triton is left as it was.

    Raises Unavailable if a kernel finds neither a GPU nor the interpreter.
    """
    asked = os.environ.get("TRITON_INTERPRET") == "1"
    with ExitStack() as stack:
        if _INTERPRETER in sys.modules or (asked and find_spec("triton")):
            for owner, name, replacement in _patches(on_launch, asked or not find_gpu()):
                stack.enter_context(patch.object(owner, name, replacement))
        try:
            yield
        except RuntimeError as error:
            if not str(error).startswith("0 active drivers"):
                raise
            reason = f"{NO_GPU}; to check it anyway, set TRITON_INTERPRET=1 before importing Triton"
            raise Unavailable(reason, "export TRITON_INTERPRET=1") from None


def _patches(on_launch: Callable[[], object], untuned: bool) -> Iterator[tuple[Any, str, Any]]:
    module = import_module(_INTERPRETER)
    launch, patch_tensor = module.GridExecutor.__call__, module._patch_lang_tensor

    def noted_launch(executor: Any, /, *args: Any, **kwargs: Any) -> Any:
        on_launch()
        return launch(executor, *args, **kwargs)

    def with_index(tensor: Any, *rest: Any) -> None:
        """For `range(n)`. Before Triton 3.7, it converts n in a way that NumPy 2.4 refuses."""
        patch_tensor(tensor, *rest)
        tensor.__index__ = lambda scalar: int(scalar.handle.data.item())

    yield module.GridExecutor, "__call__", noted_launch
    yield module, "_patch_lang_tensor", with_index
    yield from triton_bfloat16.patches()
    if untuned:  # The autotuner times with the GPU's driver, so its first configuration runs.
        tuner = import_module("triton.runtime").Autotuner
        yield tuner, "_bench", lambda *arguments, **options: [0.0] * 3
        yield tuner, "check_disk_cache", lambda tuner, key, configs, search: search()
