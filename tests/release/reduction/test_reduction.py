"""What `pytest --benchmark-only reduction` collects: a test per case and implementation."""


def test_reduction(benchmark, row):
    row.run(benchmark)
