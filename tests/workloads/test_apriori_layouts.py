"""The same baskets, in each of the ways that people save them."""

import numpy as np
import pandas as pd
import pytest

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

APRIORI = find_workload("apriori")
NAMES = ["crème", "eggs", "green tea", "jam, red", "milk", "rye bread"]
_rng = np.random.default_rng(0)
BASKETS = [_rng.permutation(NAMES)[: _rng.integers(1, 5)].tolist() for _ in range(30)]
PADDED = pd.DataFrame(map(pd.Series, BASKETS))
ORDERS = pd.DataFrame(
    [(1000 + i, name) for i, basket in enumerate(BASKETS) for name in basket],
    columns=["order_id", "item"],
)
ONE_HOT = pd.DataFrame([{name: name in basket for name in NAMES} for basket in BASKETS])
LINES = "".join("\t".join(basket) + "\n" for basket in BASKETS)
NUMBERED = "".join(f"T{i}\t{line}" for i, line in enumerate(LINES.splitlines(True)))
BARE = {"index": False, "header": False}


def baskets_in(path, **settings):
    problem = APRIORI.read([path], {"support": "1e-9", **settings})
    bits = np.unpackbits(problem.inputs["baskets"][0].view(np.uint8), axis=1, bitorder="little")
    names = np.array(problem.context["names"][1:])
    return sorted(sorted(names[basket[1:] > 0].tolist()) for basket in bits.T if basket[0])


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "sales.csv").write_text(text, encoding="utf-8")
        return baskets_in(tmp_path / "sales.csv", **settings)

    return read


TEXTS = {
    "tabs": LINES,
    "no-break spaces": LINES.replace(" ", "\xa0"),
    "comments": f"# Sales, March\n%by till\n@ITEM=1=tea\n{LINES}// end\n",
    "lists": "".join(f"{basket}\n" for basket in BASKETS),
    "tuples": "".join(f"{tuple(basket)}\n" for basket in BASKETS),
    "numbered lines": NUMBERED,
    "padded": PADDED.to_csv(),
    "padded, no index": PADDED.to_csv(index=False),
    "padded, no header": PADDED.to_csv(header=False),
    "padded, filtered": PADDED.set_axis(range(0, 90, 3)).to_csv(),
    "padded, joined": PADDED.set_axis([*range(15)] * 2).to_csv(),
    "exploded": pd.Series(BASKETS).explode().to_csv(),
    "an order on each line": "id\titems\n" + NUMBERED,
    "padded by R": PADDED.rename(columns=lambda i: f"V{i + 1}").to_csv(na_rep="NA", quoting=1),
    "padded, titled": "March sales\n\n" + PADDED.add_prefix("Item ").to_csv(sep=";", index=False),
    "orders": ORDERS.to_csv(index=False),
    "orders, indexed": ORDERS.to_csv(),
    "orders, no header": ORDERS.to_csv(**BARE),
    "orders, shuffled": ORDERS.sample(frac=1, random_state=0).to_csv(**BARE, sep="\t"),
    "orders, item first": ORDERS[["item", "order_id"]].to_csv(index=False),
    "orders, German": ORDERS.to_csv(index=False, header=["Bestellung", "Ware"], sep=";"),
    "orders, wide": ORDERS.assign(quantity=1, customer_id=7, price=2.5).to_csv(index=False),
    "a list in a cell": pd.DataFrame({"items": BASKETS}).rename_axis("order").to_csv(),
    "one-hot": ONE_HOT.to_csv(index=False),
    "one-hot, indexed": ONE_HOT.astype(int).to_csv(),
    "one-hot, floats": ONE_HOT.astype(float).rename_axis("InvoiceNo").to_csv(sep="\t"),
    "one-hot, ticks": ONE_HOT.map(lambda on: "x" * on).to_csv(index=False),
    "one-hot, words": ONE_HOT.map(lambda on: "Yes" if on else "No").to_csv(index=False),
}


@pytest.mark.parametrize("form", TEXTS)
def test_each_text_gives_the_same_baskets(read, form):
    assert read(TEXTS[form]) == sorted(map(sorted, BASKETS))


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
@pytest.mark.parametrize("frame", [PADDED, ORDERS, ONE_HOT], ids=["padded", "orders", "one-hot"])
def test_each_format_gives_the_same_baskets(tmp_path, frame, suffix):
    if suffix == "xlsx":
        pytest.importorskip("openpyxl")
    save = {"csv.gz": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel"}[suffix]
    getattr(frame.rename(columns=str), save)(tmp_path / f"sales.{suffix}")
    assert baskets_in(tmp_path / f"sales.{suffix}") == sorted(map(sorted, BASKETS))


def test_numbered_items_survive_padding_and_arrays(read, tmp_path):
    numbered = [[1 + NAMES.index(name) for name in basket] for basket in BASKETS]
    expected = sorted(sorted(map(str, basket)) for basket in numbered)
    padded = pd.DataFrame(map(pd.Series, numbered)).astype({0: int})
    np.save(tmp_path / "sales.npy", ONE_HOT)
    assert read(padded.to_csv()) == baskets_in(tmp_path / "sales.npy") == expected


@pytest.mark.parametrize(
    "text", ["#tea #jam\n#jam\n", "I1,I2\nI1,I2\nI2\n", "1,2,3\n1,2,4\n", "x,y\nx\n", "0 1\n1\n"]
)
def test_baskets_that_resemble_something_else_stay_baskets(read, text):
    assert read(text) == sorted(sorted(s.replace(",", " ").split()) for s in text.splitlines())


@pytest.mark.parametrize("form", ["{1}\t{0}\n", "{0}\t{1}\n"])
@pytest.mark.parametrize("remark", ["gave {} back", "2024-01-{:02}", "{}.50", "ticket-{}x"])
def test_a_column_of_remarks_is_not_taken_for_items(read, form, remark):
    lines = enumerate(LINES.splitlines())
    text = "".join(form.format(line, remark.format(i * 7 % 31)) for i, line in lines)
    with pytest.raises(InputError, match="unlike the items"):
        read(text)
    assert len(read(text, layout="baskets")) == len(BASKETS)


def test_two_spellings_of_a_name_are_pointed_out(tmp_path):
    (tmp_path / "sales.csv").write_text("jam,tea\nJam.,tea\n")
    (note,) = APRIORI.read([tmp_path / "sales.csv"], {}).notes
    assert note.startswith('"jam" and "Jam." count as two items')


NUMBERS = ORDERS.assign(item=ORDERS["item"].map(NAMES.index))


@pytest.mark.parametrize(
    ("text", "words", "settings"),
    [
        ("March sales\n" + LINES, "line 1: .* skip=1", {"skip": "1"}),
        (NUMBERS.to_csv(**BARE, sep=" "), "columns=1,2, or layout=baskets", {"columns": "1,2"}),
        (ORDERS.assign(n=1).to_csv(**BARE), "an item on each row", {"columns": "1,2"}),
        (ORDERS.assign(sku=1).to_csv(), '"order_id", "item", "sku"', {"columns": "order_id,item"}),
        ((ONE_HOT * [1, 1, 1, 1, 1, 3]).to_csv(), '"3" is not 0', {"layout": "one-hot"}),
        ("tea;jam,milk\n" * 30, "either commas or semicolons", {"separator": "comma"}),
    ],
    ids=["title", "numbers", "three columns", "two items", "quantities", "two marks"],
)
def test_a_file_with_two_readings_is_refused_until_one_is_chosen(read, text, words, settings):
    with pytest.raises(InputError, match=words):
        read(text)
    assert len(read(text, **settings)) == len(BASKETS)
