"""Running Triton's interpreter where there is no GPU."""

from dataclasses import replace
from typing import Any

import triton
from triton.runtime import interpreter


def skip_autotuning() -> None:
    """`triton.autotune` times with the GPU's driver. Without one, its first configuration runs."""
    triton.runtime.Autotuner._bench = lambda *arguments, **options: [0.0] * 3
    triton.runtime.Autotuner.check_disk_cache = lambda tuner, key, configs, search: search()


def allow_run_time_ranges() -> None:
    """Triton 3.6 makes a loop's bound an integer in a way that NumPy 2.4 refuses."""
    patch = interpreter._patch_lang_tensor

    def patch_with_index(tensor: Any, scope: Any) -> None:
        patch(tensor, scope)
        tensor.__index__ = lambda scalar: int(scalar.handle.data.item())

    interpreter._patch_lang_tensor = patch_with_index


def skip_idle_work() -> None:
    """Two things take most of the interpreter's time, and change no result.

    It tests every integer operation for overflow, and then ignores what it found. And it swaps the
    whole language for its own at every call of a device function, where once a launch is enough.
    """
    builder, function = interpreter.interpreter_builder, interpreter.InterpretedFunction
    builder.options = replace(builder.options, sanitize_overflow=False)
    launch, call = function.run, function.__call__
    swapped_for: set[str] = set()  # Modules, since each may import the language in its own way.

    def launch_afresh(kernel: Any, /, *arguments: Any, **options: Any) -> Any:
        swapped_for.clear()
        return launch(kernel, *arguments, **options)

    def call_quickly(callee: Any, /, *arguments: Any, **options: Any) -> Any:
        if callee.fn.__module__ in swapped_for:
            return callee.rewrite()(*arguments, **options)
        swapped_for.add(callee.fn.__module__)
        return call(callee, *arguments, **options)

    function.run, function.__call__ = launch_afresh, call_quickly
