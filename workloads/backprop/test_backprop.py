"""What `pytest --benchmark-only workloads/backprop` collects: a test per case and implementation."""


def test_backprop(benchmark, row):
    row.run(benchmark)
