"""What `pytest --benchmark-only workloads/des` collects: a test per case and implementation."""


def test_des(benchmark, row):
    row.run(benchmark)
