"""What `pytest --benchmark-only workloads/kmeans` collects: a test per case and implementation."""


def test_kmeans(benchmark, row):
    row.run(benchmark)
