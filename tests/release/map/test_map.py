"""What `pytest --benchmark-only map` collects: a test per case and implementation."""


def test_map(benchmark, row):
    row.run(benchmark)
