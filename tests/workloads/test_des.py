"""Every DES implementation, on NIST's vectors, against pycryptodome, and at awkward lengths."""

import itertools
import re
from collections import defaultdict

import numpy as np
import pytest
from support import assert_right, definition_of, implementations, on_every_implementation

from crosskernel.devices.gpu import find_gpu
from crosskernel.model.catalogue import find_workload

DES = find_workload("des")
KEY = "0f1e2d3c4b5a6978"
everywhere = on_every_implementation("des")


def message(data, key=KEY, decrypt=False):
    params = DES.params_type(key=key, decrypt=decrypt, padding="none")
    return definition_of(DES).message(np.frombuffer(data, "<i8"), params)


def noise(blocks):
    return np.random.default_rng(blocks).bytes(8 * blocks)


@pytest.fixture
def cipher(compute, implementation):
    def cipher(data, key=KEY, decrypt=False, **options):
        outputs = compute(DES, implementation, message(data, key, decrypt), **options)
        return outputs["target"].tobytes()

    return cipher


@pytest.fixture(scope="module")
def vectors(data_dir):
    """By key and direction, all that NIST gives and all that it expects."""
    joined, count = defaultdict(lambda: [b"", b""]), 0
    for path in sorted((data_dir / "des").glob("*.rsp")):
        for decrypt, section in enumerate(path.read_text().split("[DECRYPT]")):
            for record in section.split("COUNT")[1:]:
                fields = dict(re.findall(r"(\w+) = (\w+)", record))
                (key,) = {value for name, value in fields.items() if name.startswith("KEY")}
                given, expected = ("PLAINTEXT", "CIPHERTEXT")[:: -1 if decrypt else 1]
                joined[key, bool(decrypt)][0] += bytes.fromhex(fields[given])
                joined[key, bool(decrypt)][1] += bytes.fromhex(fields[expected])
                count += 1
    assert count == 490
    return joined


def test_the_oracle_gives_nists_answers(vectors):
    for (key, decrypt), (given, expected) in vectors.items():
        assert DES.oracle(message(given, key, decrypt))["target"].tobytes() == expected, key


@everywhere
def test_nists_answers(cipher, implementation, vectors):
    """Each key is a call. In the interpreter, the keys with most blocks and some others."""
    calls = sorted(vectors.items(), key=lambda call: -len(call[1][0]))
    if implementation.backend == "triton" and not find_gpu():
        calls = calls[:4] + calls[4::15]
    for (key, decrypt), (given, expected) in calls:
        assert cipher(given, key, decrypt) == expected, f"key {key}, decrypt={decrypt}"


@everywhere
def test_sign_and_byte_order(cipher):
    encrypted = bytes.fromhex("bfadee68db35535c d6a8559517168813")
    assert cipher(encrypted, decrypt=True) == bytes.fromhex("0000000000000000 ffffffff00000001")


@everywhere
def test_sign_and_byte_order_in_encrypting(cipher):
    plain = bytes.fromhex("0000000000000000 ffffffff00000001")
    assert cipher(plain) == bytes.fromhex("bfadee68db35535c d6a8559517168813")


@everywhere
@pytest.mark.parametrize("blocks", [1, 31, 33, 1_023, 1_024, 1_025, 4_096, 4_097, 12_289])
def test_any_length_agrees_with_pycryptodome(cipher, blocks):
    library = pytest.importorskip("Crypto.Cipher.DES")
    key, data, decrypt = noise(blocks + 1)[:8], noise(blocks), blocks % 3 == 1
    peer = library.new(key, library.MODE_ECB)
    assert cipher(data, key.hex(), decrypt) == (peer.decrypt if decrypt else peer.encrypt)(data)


@everywhere
def test_a_message_of_several_turns_for_every_thread(compute, implementation):
    problem = message(noise(300_007))
    assert_right(DES, problem, compute(DES, implementation, problem))


@everywhere
@pytest.mark.parametrize("key", ["0000000000000000", "FEFEFEFEFEFEFEFE", "e0e0e0e0f1f1f1f1"])
def test_a_weak_key_is_accepted_and_undoes_itself(cipher, key):
    data = noise(40)
    once = cipher(data, key)
    assert once != data
    assert cipher(once, key) == data


@everywhere
def test_in_pieces(compute, implementation):
    problem = message(noise(37))
    assert_right(DES, problem, compute(DES, implementation, problem, chunk_rows=16))


def other_tunings():
    """Between them, every value of every parameter."""
    for one in implementations("des"):
        for values in list(itertools.zip_longest(*one.tunable.values()))[1:]:
            tuning = {k: v for k, v in zip(one.tunable, values, strict=True) if v is not None}
            yield pytest.param(one, tuning, id=f"{one.name}-{values}")


@pytest.mark.parametrize(("implementation", "tuning"), list(other_tunings()))
def test_other_tunings(compute, implementation, tuning):
    problem = message(noise(25_001))
    assert_right(DES, problem, compute(DES, implementation, problem, tuning=tuning))


@pytest.mark.parametrize("decrypt", [False, True])
def test_the_peer_computes_the_same(compute, decrypt):
    (peer,), problem = DES.peers(), message(noise(100), decrypt=decrypt)
    assert_right(DES, problem, compute(DES, peer, problem))
