"""Running a torch reference in float64, though it names narrower types or holds its own tensors."""

from typing import Any

from .arguments import mapped


def in_float64() -> Any:
    """A reference that asks for float32, as `x.float()` does, means "wider", so it gets float64.

    Its own tensors, such as a module's weights, are widened where an operator refuses the mixture.
    """
    import torch

    def wide_type(value: Any) -> Any:
        return torch.float64 if value is torch.float32 else value

    def wide_tensor(_: str, value: Any) -> Any:
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        return value.double() if is_float else value

    class Widening(torch.overrides.TorchFunctionMode):
        def __torch_function__(
            self, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if function is torch.Tensor.float:
                return args[0].double()
            if function is torch.Tensor.view:  # It reads the bits, so its type is meant as it is.
                return function(*args, **(kwargs or {}))
            args = tuple(map(wide_type, args))
            keywords = {key: wide_type(value) for key, value in (kwargs or {}).items()}
            try:
                return function(*args, **keywords)
            except RuntimeError:
                name = getattr(function, "__name__", "_")
                in_place = name.endswith("_") and name not in ("__matmul__", "__rmatmul__")
                if in_place or keywords.get("out") is not None:
                    raise  # It would write into a copy.
                return function(*mapped(args, wide_tensor), **mapped(keywords, wide_tensor))

    return Widening()
