"""What `pytest --benchmark-only stencil` collects: a test per case and implementation."""


def test_stencil(benchmark, row):
    row.run(benchmark)
