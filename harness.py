"""The checkout's way in: pyproject.toml has pytest load this, and with it crosskernel's plugin.

    pytest --benchmark-only workloads/kmeans

docs/architecture.md follows one row from there to its kernel and back.
"""

pytest_plugins = ["crosskernel.harness.plugin"]
