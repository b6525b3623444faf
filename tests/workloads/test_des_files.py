"""DES's files, in and out, and what it refuses."""

import errno
import hashlib
import json
import os
import threading
from pathlib import Path

import pytest
from running import assert_refused, crosskernel

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

DES = find_workload("des")
KEY = "133457799BBCDFF1"


@pytest.fixture
def read(tmp_path):
    def read(data, **settings):
        (tmp_path / "given").write_bytes(data)
        return DES.read([tmp_path / "given"], {"key": KEY, **settings})

    return read


@pytest.fixture
def solved(read, tmp_path):
    def solved(data, **settings):
        problem = read(data, **settings)
        outputs = DES.oracle(problem)
        DES.write(problem, outputs, tmp_path / "made")
        made = (tmp_path / "made").read_bytes()
        answer = DES.answer(problem, outputs)
        assert answer == {"bytes": len(made), "sha256": hashlib.sha256(made).hexdigest()}
        return made

    return solved


@pytest.mark.parametrize("data", [*(bytes(range(n)) for n in range(18)), b"\x08" * 8, b"a\x01"])
def test_any_file_is_padded_as_pycryptodome_does_and_comes_back(solved, data):
    library = pytest.importorskip("Crypto.Cipher.DES")
    padded = pytest.importorskip("Crypto.Util.Padding").pad(data, 8)
    encrypted = solved(data)
    assert encrypted == library.new(bytes.fromhex(KEY), library.MODE_ECB).encrypt(padded)
    assert solved(encrypted, decrypt="true") == data


@pytest.mark.parametrize("decrypt", ["false", "true"])
def test_nothing_without_padding_gives_nothing_and_cannot_be_timed(read, solved, decrypt):
    assert solved(b"", padding="none", decrypt=decrypt) == b""
    with pytest.raises(InputError, match="nothing to time"):
        DES.work(read(b"", padding="none", decrypt=decrypt))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_to_its_end(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[b"abc" * 50_000], daemon=True).start()
    piped = DES.read([pipe], {"key": KEY}).inputs["source"]
    assert piped.tobytes() == read(b"abc" * 50_000).inputs["source"].tobytes()


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("", "it has 0 digits"),
        (KEY[:-1], "it has 15 digits"),
        (KEY * 3, "48 digits, as a triple-DES key has"),
        ("133457799BBCDFG1", "character 15 is 'G'"),
        ("0x" + KEY[2:], "character 2 is 'x'"),
        ("13 34 57 79 9BBC", "character 3 is ' '"),
        (KEY + "\n", r"character 17 is '\\n'"),
        ("１" + KEY[1:], "character 1 is"),
    ],
)
def test_a_bad_key_is_refused(read, key, cause):
    with pytest.raises(InputError, match=f"{cause}.*16 hexadecimal digits"):
        read(b"text", key=key)


def test_solving_has_no_default_key(tmp_path):
    with pytest.raises(InputError, match="needs a key"):
        DES.read([tmp_path], {})


def test_a_key_of_decimal_digits_is_still_hexadecimal(solved):
    assert solved(bytes(8), key="0000000000000000", padding="none").hex() == "8ca64de9c1b123a7"


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (b"1234567\x00", "31 32 33 34 35 36 37 00, and its last byte must be from 01 to 08"),
        (b"\x09" * 8, "its last byte must be from 01 to 08"),
        (b"12345\x02\x03\x03", "its last 3 bytes must all be 03"),
        (b"\x07" + b"\x08" * 7, "its last 8 bytes must all be 08"),
    ],
)
def test_bad_padding_is_refused(read, solved, last, cause):
    encrypted = solved(b"\x09" * 8 + last, padding="none")
    with pytest.raises(InputError, match=f"given: bad padding.*{cause}; check the key"):
        read(encrypted, decrypt="true")


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        (bytes(13), {"padding": "none"}, r"13 bytes .*\(5 left over\); use --set padding=pkcs7"),
        (bytes(13), {"decrypt": "true"}, "13 bytes .* cut short"),
        (b"", {"decrypt": "true"}, "is empty.*padding=none"),
        (bytes(8), {"padding": "zeros"}, "choose from"),
    ],
)
def test_what_is_not_whole_blocks_is_refused(read, data, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(data, **settings)


@pytest.mark.parametrize(
    ("names", "cause"), [(["absent"], "absent: No such"), (["."], ": "), (["a", "b"], "not 2")]
)
def test_what_is_not_one_file_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        DES.read([tmp_path / name for name in names], {"key": KEY})


def test_a_write_that_fails_leaves_what_was_there(read, tmp_path, monkeypatch):
    problem, made, write_bytes = read(b"text"), tmp_path / "made", Path.write_bytes
    made.write_bytes(b"earlier")

    def fill_the_disk(path, data):
        write_bytes(path, data[:3])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        DES.write(problem, DES.oracle(problem), made)
    assert made.read_bytes() == b"earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["given", "made"]


def test_the_command_decrypts_and_a_wrong_key_or_output_destroys_nothing(solved, tmp_path):
    encrypted, made, plain = solved(b"attack at dawn"), tmp_path / "made", tmp_path / "plain"

    def decrypt(key, output):
        settings = [f"--set=key={key}", "--set=decrypt=true", f"--output={output}"]
        return crosskernel("solve", "des", made, *settings, "--backend=numpy", "--json")

    assert json.loads(decrypt(KEY, plain).stdout)["bytes"] == 14
    assert_refused(decrypt("0123456789ABCDEF", plain), "bad padding", "check the key")
    assert_refused(decrypt(KEY, made), "would be destroyed")
    assert (made.read_bytes(), plain.read_bytes()) == (encrypted, b"attack at dawn")
