"""What `pytest --benchmark-only workloads/vecadd` collects: a test per case and implementation."""


def test_vecadd(benchmark, row):
    row.run(benchmark)
