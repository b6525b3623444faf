"""What `pytest --benchmark-only workloads/knn` collects: a test per case and implementation."""


def test_knn(benchmark, row):
    row.run(benchmark)
