"""What holds for all built-in workloads, whichever they are."""

import ast
import json
import re

import pytest
from support import assert_answers, assert_right, implementations, reference_answers

from crosskernel.devices.gpu import CARDS
from crosskernel.harness.workers.messages import Target
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.model.sources import Sources
from crosskernel.system.errors import InputError, Unavailable

ALL = [(name, one) for name in built_in() for one in implementations(name)]


def with_cases(pairs):
    return [
        pytest.param(name, one, case, id=f"{name}-{one.name}-{case}")
        for name, one in pairs
        for case in find_workload(name).cases
    ]


@pytest.mark.parametrize(("name", "implementation", "case"), with_cases(ALL))
def test_tiny_cases_pass_their_check(compute, name, implementation, case):
    workload = find_workload(name)
    problem = workload.make(workload.cases[case], "tiny", {})
    assert_right(workload, problem, compute(workload, implementation, problem))


@pytest.mark.parametrize(
    ("name", "implementation"), ALL, ids=[f"{name}-{one.name}" for name, one in ALL]
)
def test_real_files_give_the_reference_answers(compute, data_dir, name, implementation):
    workload = find_workload(name)
    entries = reference_answers(data_dir)
    entries = [entry for entry in entries if entry["workload"] == name]
    if not entries:
        pytest.skip("there are no reference answers for this workload")
    for entry in entries:
        assert_answers(compute, data_dir, workload, implementation, entry)


@pytest.mark.parametrize("name", ["apriori", "kmeans", "knn", "vecadd"])
def test_files_as_people_save_them_give_the_reference_answers(compute, data_dir, name):
    workload = find_workload(name)
    entries = json.loads((data_dir / "saved.json").read_text())
    entries = [entry for entry in entries if entry["workload"] == name]
    assert entries
    (_, tuned) = workload.implementations(["numpy"])
    for entry in entries:
        try:
            assert_answers(compute, data_dir, workload, tuned, entry)
        except InputError as refusal:
            if "or_refusal" not in entry:
                raise
            assert entry["or_refusal"] in str(refusal)


COMPILED = [(name, one) for name, one in ALL if find_backends()[one.backend].open_compiler]


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize(
    ("name", "implementation"), COMPILED, ids=[f"{n}-{one.name}" for n, one in COMPILED]
)
def test_kernels_compile_within_each_cards_limits(pool, name, implementation, card):
    """At `small`, which has the shapes that kernels are specialised for at `full`."""
    workload, backend = find_workload(name), find_backends()[implementation.backend]
    if CARDS[card].capability < backend.least_capability:
        pytest.skip(f"{backend.title} does not support the {card}")
    try:
        pool.worker(Target(backend.name, compile_for=CARDS[card])).opened()
    except Unavailable as missing:
        pytest.skip(str(missing))
    for case in workload.cases.values():
        problem = workload.make(case, "small", {})
        try:
            if not implementation.dtypes or problem.dtype in implementation.dtypes:
                pool.compile(workload, implementation, problem, CARDS[card])
        except Unavailable as missing:
            if implementation.level != "rung":  # A rung need not exist on every card.
                raise
            pytest.skip(str(missing))


def test_no_counted_source_escapes_the_formatters():
    """Line counts are published, and compare only under one layout."""
    for _, implementation in ALL:
        for name, text in implementation.sources.texts().items():
            assert not re.search(r"fmt: *(skip|off)|clang-format off", text), name


def files_named_by(function, source):
    """In it, and in the functions and constants of its file that it uses, however indirectly."""
    definitions = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef):
            definitions[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                definitions[ast.unparse(target)] = node
    waiting = [definitions.pop(function)]
    while waiting:
        for node in ast.walk(waiting.pop()):
            if isinstance(node, ast.Name) and node.id in definitions:
                waiting.append(definitions.pop(node.id))
            elif isinstance(node, ast.Constant) and re.fullmatch(FILE_NAME, str(node.value)):
                yield node.value


FILE_NAME = r"[\w/]+\.(py|cuh?|[ch])"
MAIN_FILES = {one.key: next(iter(one.sources.texts().values())) for _, one in ALL}


@pytest.mark.parametrize(
    "implementation",
    [one for _, one in ALL if "def unused_files" in MAIN_FILES[one.key]],
    ids=lambda one: one.key,
)
def test_unused_files_names_real_files(implementation):
    """Read from the source, so that it covers the branches that only a GPU's shapes reach."""
    named = set(files_named_by("unused_files", MAIN_FILES[implementation.key]))
    _, *others = map(Sources.name, implementation.sources.files)
    assert named and named <= set(others)


TABLE = "Größe,=mass\n1,2\n3,5\n4,9\n"


@pytest.mark.parametrize(
    ("name", "texts", "settings"),
    [
        ("kmeans", [TABLE], {"k": "2"}),
        ("em", [TABLE], {"k": "1"}),
        ("apriori", ["Größe,=mass\n"], {}),
        ("nw", [">Größe\nACGT\n", ">=mass\nACT\n"], {}),
    ],
)
def test_names_in_a_written_csv_survive_a_spreadsheet(compute, tmp_path, name, texts, settings):
    paths, output = [tmp_path / f"{i}.txt" for i in range(len(texts))], tmp_path / "out.csv"
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    workload = find_workload(name)
    (plain,) = (one for one in implementations(name) if one.name == "numpy_simple")
    problem = workload.read(paths, settings)
    workload.write(problem, compute(workload, plain, problem), output)
    text = output.read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    assert {"Größe", "'=mass"} <= set(re.split("[,\n]", text[1:]))
