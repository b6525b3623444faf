"""Launching a Triton kernel many times at less cost."""

from typing import Any


class TritonLauncher:
    """Launches a kernel whose arguments keep their types and alignment.

    Integers that change between calls must be in its `do_not_specialize`.
    `kernel[grid](...)` inspects every argument to find its compiled form, which takes longer than
    a small pass. This asks once.
    """

    def __init__(self, kernel: Any, **options: Any) -> None:
        self.kernel, self.options, self.compiled = kernel, options, None

    def __call__(self, programs: int, *arguments: Any) -> None:
        if self.compiled is not None:
            self.compiled[programs, 1, 1](*arguments)
            return
        compiled = self.kernel[(programs,)](*arguments, **self.options)
        if arguments[0].is_cuda:  # The interpreter compiles nothing.
            self.compiled = compiled
