"""What `pytest --benchmark-only workloads/backprop` collects: a test per case and variant."""


def test_backprop(benchmark, row):
    row.run(benchmark)
