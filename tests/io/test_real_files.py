import numpy as np
import pytest

from crosskernel.io.tables import TableParams, read_table


@pytest.mark.parametrize(
    ("name", "columns", "loadtxt"),
    [
        ("tables/rodinia_100.txt", "2-", {"usecols": range(1, 35)}),
        ("tables/kdd_cup_1pct.txt", None, {}),
        ("tables/cane4_0.db", "7-8", {"usecols": (6, 7)}),
        ("tables/cane4_1.db", None, {"usecols": (0, 1, 2, 3, 4, 6, 7, 8, 9)}),
        ("tables/geyser.csv", None, {"delimiter": ",", "skiprows": 1, "usecols": (0, 1)}),
        ("tables/digits_200.csv", None, {"delimiter": ",", "skiprows": 1}),
        ("mri/spiral_64.csv", None, {"delimiter": ",", "skiprows": 1}),
    ],
)
def test_agrees_with_numpy(data_dir, name, columns, loadtxt):
    table = read_table(data_dir / name, TableParams(columns=columns))
    assert np.array_equal(table.values, np.loadtxt(data_dir / name, np.float32, **loadtxt))


def test_gaps_in_text_columns_drop_no_penguin(data_dir):
    table = read_table(data_dir / "tables/penguins.csv", TableParams(missing="drop"))
    assert table.values.shape == (342, 4)


def test_heart(data_dir):
    path = data_dir / "images/heart.pgm"
    table = read_table(path)
    assert table.image_shape == (502, 458)
    assert np.array_equal(table.values[:, 0], np.float32(path.read_text().split()[4:]))
