def test_scaled(benchmark, row):
    row.run(benchmark)
