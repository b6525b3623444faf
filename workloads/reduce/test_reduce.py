"""What `pytest --benchmark-only workloads/reduce` collects: a test per case and implementation."""


def test_reduce(benchmark, row):
    row.run(benchmark)
