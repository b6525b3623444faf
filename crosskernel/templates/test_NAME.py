"""What `pytest --benchmark-only NAME` collects: a test per case and implementation."""


def test_NAME(benchmark, row):
    row.run(benchmark)
