"""DES's oracle, the faults that its check must catch, and the circuits."""

import numpy as np
import pytest
from perturbing import assert_perturbs
from support import definition_of

from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file
from crosskernel.system.places import GENERATORS

DES = find_workload("des")
PERIOD, standard = definition_of(DES).PERIOD, definition_of(DES).standard


def make(blocks=5_003, **settings):
    return DES.make(DES.cases["large"], "tiny", {"blocks": blocks, **settings})


def right(**settings):
    return DES.oracle(make(**settings))["target"]


def with_wrong(table, place, value):
    def fault(source):
        wrong = getattr(standard, table).copy()
        wrong[place] = value
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(standard, table, wrong)
            return right()

    return fault


FAULTS = {
    "zeros": np.zeros_like,
    "the input itself": lambda source: source,
    "a last block that is skipped": lambda source: np.append(right()[:-1], 0),
    "a block too few": lambda source: right()[:-1],
    "one wrong bit": lambda source: right() ^ (np.arange(len(source)) == 77) << 63,
    "blocks out of place": lambda source: np.roll(right(), 32),
    "bytes in the other order": lambda source: right().byteswap(),
    "a sign that spreads": lambda source: right() | right().astype(np.int32),
    "the other direction": lambda source: right(decrypt=True),
    "a result for another key": lambda source: right(key="133457799BBCDFF3"),
    "one wrong entry of one box": with_wrong("BOXES", (6, 2, 11), 9),
    "one wrong shift of the key": with_wrong("SHIFTS", 15, 2),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_catches(fault):
    problem = make()
    wrong, expected = FAULTS[fault](problem.inputs["source"]), DES.oracle(problem)
    assert DES.check(problem, {"target": right()}, expected).passed
    assert not DES.check(problem, {"target": wrong}, expected).passed


def test_a_wrong_block_is_named_in_the_bytes_of_the_file():
    params = DES.params_type(key="0f1e2d3c4b5a6978")
    problem = definition_of(DES).message(np.zeros(2, np.int64), params)
    expected = DES.oracle(problem)
    check = DES.check(problem, {"target": expected["target"] * [1, 0]}, expected)
    assert check.detail == "block 1 is 0000000000000000, expected bfadee68db35535c (1 of 2 are off)"


def test_the_oracle_takes_no_repetition_on_trust():
    library = pytest.importorskip("Crypto.Cipher.DES")
    problem = make(2 * PERIOD + 9)
    source = problem.inputs["source"]
    source[[3, PERIOD, PERIOD + 5, -1]] += 1
    peer = library.new(bytes.fromhex(problem.params.key), library.MODE_ECB)
    assert DES.oracle(problem)["target"].tobytes() == peer.encrypt(source.tobytes())


def test_a_case_says_so_if_it_repeats():
    assert len(np.unique(make(PERIOD).inputs["source"])) == PERIOD
    assert not make(PERIOD).notes
    assert "repeat" in make(PERIOD + 1).notes[0]


def test_parity_bits_are_ignored():
    np.testing.assert_array_equal(right(key="123556789ABDDEF0"), right())


@pytest.mark.parametrize(("fraction", "blocks"), [(1 / 2, 2**20), (1e-6, 2**19)])
def test_a_part_is_that_share_of_the_work_but_fills_sixteen_threads(fraction, blocks):
    part = DES.shrink(make(2**21), fraction)
    assert DES.work(part).bytes_per_step == 16 * blocks


def test_copying_the_first_period_is_caught():
    problem = make(PERIOD + 5_000)
    expected = DES.oracle(problem)
    copied = np.resize(expected["target"][:PERIOD], PERIOD + 5_000)
    assert not DES.check(problem, {"target": copied}, expected).passed


def test_a_second_input_has_another_answer():
    assert_perturbs(DES, make(77), DES.oracle)


def assert_is_box(box, gates):
    """On all 1,024 values of its six inputs and the four bits of the left half."""
    inputs = np.arange(1_024)
    wires = [inputs >> bit & 1 for bit in range(9, -1, -1)]
    for table, a, b, c in gates:
        wires.append(table >> 4 * wires[a] + 2 * wires[b] + wires[c] & 1)
    expected = standard.BOXES[box, 2 * wires[0] + wires[5], inputs >> 5 & 15] ^ inputs & 15
    np.testing.assert_array_equal(np.dot([8, 4, 2, 1], wires[-4:]), expected)


@pytest.mark.parametrize("box", range(8))
def test_the_circuits_are_the_boxes(box):
    assert_is_box(box, import_file(DES.folder / "circuits.py").CIRCUITS[box])


def test_the_search_shrinks_a_circuit_and_keeps_it_right():
    search = import_file(GENERATORS / "des_circuits.py").search
    first, walked = search(3, 1, 0, 0), search(3, 1, 0, 400)
    assert_is_box(3, first)
    assert_is_box(3, walked)
    assert len(walked) < len(first)


def test_every_table_has_its_formula():
    formula = import_file(DES.folder / "parts" / "formulas_taichi.py").formula
    assert [formula(table, 0xF0, 0xCC, 0xAA) & 255 for table in range(256)] == list(range(256))
