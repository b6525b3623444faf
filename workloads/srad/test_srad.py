"""What `pytest --benchmark-only workloads/srad` collects: a test per case and implementation."""


def test_srad(benchmark, row):
    row.run(benchmark)
