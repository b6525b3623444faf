"""What `pytest --benchmark-only workloads/transpose` collects: a test for each row."""


def test_transpose(benchmark, row):
    row.run(benchmark)
