"""What `pytest --benchmark-only workloads/em` collects: a test per case and implementation."""


def test_em(benchmark, row):
    row.run(benchmark)
