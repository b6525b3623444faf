import pytest

from crosskernel.io.tables import TableParams, read_table
from crosskernel.system.errors import InputError


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file, with these settings."""

    def read(content, name="points.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, TableParams(**settings))

    return read


@pytest.fixture
def refusal(read):
    """The message with which that file is refused."""

    def refusal(content, name="points.csv", **settings):
        with pytest.raises(InputError) as caught:
            read(content, name, **settings)
        return str(caught.value)

    return refusal
