"""What `pytest --benchmark-only workloads/mri` collects: a test per case and implementation."""


def test_mri(benchmark, row):
    row.run(benchmark)
