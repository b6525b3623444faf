"""Files of baskets as people have them, and what `solve` and `run` make of them."""

import csv
import json

import pytest
from running import assert_refused, crosskernel

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError
from crosskernel.system.modules import import_file

APRIORI = find_workload("apriori")
results = import_file(APRIORI.folder / "results.py")
TEA = {("milk",): 2, ("tea",): 3, ("milk", "tea"): 2}


@pytest.fixture
def read(tmp_path):
    def read(*contents, **settings):
        paths = [tmp_path / f"baskets{i or ''}.txt" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return APRIORI.read(paths, {"support": "0.5", **settings})

    return read


def itemsets_of(problem):
    names = problem.context["names"]
    return {
        tuple(names[item] for item in itemset): count
        for itemsets, counts in results.levels_of(APRIORI.oracle(problem))
        for itemset, count in zip(itemsets, counts, strict=True)
    }


@pytest.mark.parametrize(
    "content",
    [
        "tea milk\ntea\nmilk tea jam\n",
        "tea\tmilk \r\n\r\n  tea\r\nmilk   tea\tjam",
        "tea,milk\rtea\rmilk,tea,jam\r\x1a",
        "\ufefftea, milk,\ntea,,\n,,\n \nmilk ,tea,jam\n",
        '"tea","milk"\n"tea",""\nmilk, "tea","jam, ""red"""\n',
        '"tea" milk\n tea\nmilk\t"tea"  "red jam" \n',
        "tea,milk,tea\ntea,tea\nmilk,tea,jam\n",
        "tea,milk\ntea\nmilk,tea,jam\n".encode("utf-16"),
        "tea,milk\ntea\nmilk,tea,pâté\n".encode("cp1252"),
    ],
)
def test_dialects_give_the_same_baskets(read, content):
    problem = read(content)
    assert itemsets_of(problem) == TEA
    assert problem.shape == "3 baskets, 2 of 3 items, support 0.5"


def test_a_comment_after_the_items_is_no_item(read):
    assert itemsets_of(read("milk,tea  # Ann's, twice\ntea\ntea,milk\n")) == TEA


def test_one_comma_anywhere_makes_blanks_part_of_names(read):
    problem = read("whole milk\n" * 9 + 'whole milk,12" pizza\n', support="0.1")
    assert problem.context["names"][1:] == ('12" pizza', "whole milk")
    assert itemsets_of(problem)[("whole milk",)] == 10


def test_numbers_are_names_in_numerical_order(read):
    assert read("10 9 a 4000000000000 0\n").context["names"][1:] == (
        ("0", "9", "10", "4000000000000", "a")
    )


def test_several_files_are_stacked(read):
    assert itemsets_of(read("tea milk\n", "tea\nmilk,tea,jam")) == TEA


@pytest.mark.parametrize(("mark", "name"), [(";", "semicolon"), ("|", "pipe"), ("\t", "tab")])
def test_another_separator_is_detected_and_can_be_chosen(read, mark, name):
    content = "Items bought\ntea;milk\ntea\nmilk;tea;red jam\n".replace(";", mark)
    assert itemsets_of(read(content, skip="1")) == TEA
    for separator in (name, mark):
        problem = read(content, skip="1", separator=separator)
        assert (itemsets_of(problem), problem.notes) == (TEA, ())


def test_nothing_frequent_is_an_answer(read, tmp_path):
    problem = read("a\nb\nc\n")
    outputs = APRIORI.oracle(problem)
    assert "the commonest is in 1 of 3 baskets" in problem.notes[0]
    assert APRIORI.answer(problem, outputs) == {
        "transactions": 3,
        "frequent": 0,
        "by_size": [],
    }
    APRIORI.write(problem, outputs, tmp_path / "none.csv")
    assert (tmp_path / "none.csv").read_text() == "support,count,size\n"


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        ("", {}, "baskets.txt: no baskets"),
        ("\n ,\n", {}, "no baskets"),
        ("a\n", {"skip": "5"}, "no baskets after skip=5"),
        ('a\n\nb,"c\nd",e\n', {"skip": "1"}, "line 3: a quoted item must end"),
        (bytes(range(256)), {}, "if it is binary data"),
        ("a b\n" * 3 + "\0", {}, "line 4: a zero byte"),
        ("a\n", {"separator": "ab"}, "separator=ab: expected one character"),
        ("a\n", {"encoding": "klingon"}, "not a text encoding"),
        ("a\n", {"support": "5%"}, "support=5%"),
        ("a\n", {"max_size": "0"}, "max_size=0"),
        (" ".join(map(str, range(4000))), {}, "level 2 has at least 7,998,000 candidates"),
        *(
            ("a\n", {"support": support}, "above 0 and at most 1")
            for support in ("0", "-0.1", "1.0000000000000000001", "5", "nan", "inf")
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(read, content, settings, words):
    with pytest.raises(InputError, match=words):
        read(content, **settings)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path, words in ((tmp_path / "absent", "no such file"), (tmp_path, "a folder")):
        with pytest.raises(InputError, match=words):
            APRIORI.read([path], {})


@pytest.mark.parametrize("support", [0.07, "0.07", "7e-2", ".07", "1e-999999999"])
def test_an_item_at_the_threshold_is_read(read, support):
    assert itemsets_of(read("a\n" * 7 + "b\n" * 93, support=support))[("a",)] == 7


def test_solve_writes_names_that_stay_text(tmp_path):
    baskets, output = tmp_path / "baskets.csv", tmp_path / "itemsets.csv"
    baskets.write_text('=1+1,"thé, vert"\n"thé, vert"\n=1+1,"thé, vert"\nx\n', encoding="utf-8")
    options = ["--backend=numpy", "--set=support=0.5", "--json", f"--output={output}"]
    answer = json.loads(crosskernel("solve", "apriori", baskets, *options).stdout)
    assert (answer["transactions"], answer["frequent"], answer["by_size"]) == (4, 3, [2, 1])
    with output.open(newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["support", "count", "size", "item_1", "item_2"],
            ["0.75", "3", "1", "thé, vert", ""],
            ["0.5", "2", "1", "'=1+1", ""],
            ["0.5", "2", "2", "'=1+1", "thé, vert"],
        ]


def test_only_csv_is_written(read, tmp_path):
    problem = read("a\n")
    with pytest.raises(InputError, match="written as CSV"):
        APRIORI.write(problem, APRIORI.oracle(problem), tmp_path / "out.npy")


@pytest.mark.parametrize("verb", ["solve", "run"])
def test_an_explosion_is_one_message_and_status_2(tmp_path, verb):
    baskets = tmp_path / "baskets.dat"
    baskets.write_text(" ".join(map(str, range(400))))
    file = [baskets] if verb == "solve" else [f"--input={baskets}", "--no-peers"]
    result = crosskernel(verb, "apriori", *file, "--backend=numpy", cwd=tmp_path)
    assert_refused(result, "level 3 has at least", "max_size=2")
    assert result.stderr.count("too low") == 1


def test_chess_at_one_percent_is_refused_at_level_5(data_dir):
    problem = APRIORI.read([data_dir / "baskets" / "chess.dat"], {"support": "0.01"})
    with pytest.raises(InputError, match="too low: level 5 has at least"):
        APRIORI.work(problem)
