"""What `pytest --benchmark-only workloads/nbody` collects: a test for each row."""


def test_nbody(benchmark, row):
    row.run(benchmark)
