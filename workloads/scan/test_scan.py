"""What `pytest --benchmark-only workloads/scan` collects: a test per case and implementation."""


def test_scan(benchmark, row):
    row.run(benchmark)
