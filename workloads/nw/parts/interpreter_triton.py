"""Keeping Triton's interpreter from a wait of hours."""

import triton

from crosskernel.kit import Unavailable

MOST_STEPS = 30_000  # Each takes milliseconds, and a wavefront cannot be cut into fewer.


def require_few_steps(steps: int) -> None:
    if triton.knobs.runtime.interpret and steps > MOST_STEPS:
        raise Unavailable(
            f"without a GPU, Triton's interpreter would need {steps:,} steps for these sequences, "
            f"and is held to {MOST_STEPS:,}",
            "--backend=numpy",
        )
