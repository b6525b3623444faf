"""The parameters, and the bytes of a file as blocks."""

import os
import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from crosskernel.kit import InputError, require_host_memory, require_indexable

BLOCK_BYTES = 8
_KEY_ADVICE = "give 16 hexadecimal digits, such as --set key=133457799BBCDFF1"


class Params(msgspec.Struct, frozen=True, kw_only=True):
    key: str | None = None
    decrypt: bool = False
    padding: Literal["pkcs7", "none"] = "pkcs7"

    def __post_init__(self) -> None:
        if self.key is None:
            raise InputError(f"des needs a key; {_KEY_ADVICE}")
        if odd := re.search("[^0-9a-fA-F]", self.key):
            raise InputError(
                f"--set key: character {odd.start() + 1} is {odd[0]!r}, which is not a "
                f"hexadecimal digit; {_KEY_ADVICE}"
            )
        if len(self.key) != 16:
            triple = ", as a triple-DES key has" if len(self.key) in (32, 48) else ""
            raise InputError(f"--set key: it has {len(self.key)} digits{triple}; {_KEY_ADVICE}")

    @property
    def key_bits(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(bytes.fromhex(self.key or ""), np.uint8))


def read_blocks(path: Path, params: Params) -> np.ndarray:
    """With padding added, where that is due. A block is eight bytes as they lie in the file."""
    data = _read_bytes(path)
    spare = len(data) % BLOCK_BYTES
    if params.padding == "pkcs7" and not params.decrypt:
        data += bytes([BLOCK_BYTES - spare]) * (BLOCK_BYTES - spare)
    elif spare:
        advice = (
            "it was cut short, or is not the output of DES"
            if params.decrypt
            else "use --set padding=pkcs7"
        )
        raise InputError(
            f"{path}: its {len(data):,} bytes are not whole blocks of {BLOCK_BYTES} "
            f"({spare} left over); {advice}"
        )
    elif params.padding == "pkcs7" and not data:
        raise InputError(
            f"{path} is empty, but padded ciphertext has at least one block; if it was encrypted "
            "without padding, use --set padding=none"
        )
    return np.frombuffer(data, "<i8")


def padding_bytes(last: bytes, path: Path) -> int:
    """How much of the last block of plaintext is padding: n bytes, each of value n."""
    count = last[-1]
    if not 1 <= count <= BLOCK_BYTES:
        cause = f"its last byte must be from 01 to {BLOCK_BYTES:02}"
    elif not last.endswith(bytes([count]) * count):
        cause = f"its last {count} bytes must all be {count:02}"
    else:
        return count
    raise InputError(
        f"{path}: bad padding: the last block decrypts to {last.hex(' ')}, and {cause}; check the "
        "key and that the file is whole, or use --set padding=none if it was not padded"
    )


def _read_bytes(path: Path) -> bytearray:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            require_indexable((size // BLOCK_BYTES + 1,))
            require_host_memory(size, str(path))
            data = bytearray(size)
            del data[file.readinto(data) :]
            data += file.read()  # A pipe has no size.
            return data
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
