"""What `pytest --benchmark-only workloads/matmul` collects: a test for each row."""


def test_matmul(benchmark, row):
    row.run(benchmark)
