"""What `pytest --benchmark-only workloads/apriori` collects: a test per case and implementation."""


def test_apriori(benchmark, row):
    row.run(benchmark)
