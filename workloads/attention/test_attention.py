"""What `pytest --benchmark-only workloads/attention` collects: a test for each row."""


def test_attention(benchmark, row):
    row.run(benchmark)
