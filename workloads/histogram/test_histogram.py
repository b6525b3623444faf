"""What `pytest --benchmark-only workloads/histogram` collects: a test for each row."""


def test_histogram(benchmark, row):
    row.run(benchmark)
