"""What `pytest --benchmark-only workloads/nw` collects: a test per case and implementation."""


def test_nw(benchmark, row):
    row.run(benchmark)
