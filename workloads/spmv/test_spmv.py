"""What `pytest --benchmark-only workloads/spmv` collects: a test for each row."""


def test_spmv(benchmark, row):
    row.run(benchmark)
