"""Right, and named so that it runs after the bugs."""

from .numpy_simple import run

__all__ = ["run"]
