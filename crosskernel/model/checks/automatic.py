"""The tolerance that suits each type, so that nobody has to pick one."""

import numpy as np
from numpy.typing import DTypeLike

# Wide types allow for rounding that builds up in the type itself. Half-precision kernels add in
# float32, so theirs allow four roundings of the result.
_TOLERANCES = {"float64": 1e-11, "float32": 1e-4, "float16": 2.0**-9, "bfloat16": 2.0**-6}


def tolerance_for(dtype: DTypeLike) -> float:
    """The tolerance to give `close` for an output of this type. Integers are exact."""
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return 0.0
    if dtype.name not in _TOLERANCES:
        raise TypeError(f"{dtype} has no default tolerance; these do: {', '.join(_TOLERANCES)}")
    return _TOLERANCES[dtype.name]
