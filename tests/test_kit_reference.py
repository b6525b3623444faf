"""docs/kit.md names all of `crosskernel.kit`."""

import re
from pathlib import Path

from crosskernel import kit


def test_every_name_of_the_kit_is_documented():
    page = (Path(__file__).parents[1] / "docs" / "kit.md").read_text("utf-8")
    documented = set(re.findall(r"`(\w+)[`(]", page))
    assert set(kit.__all__) - documented == set()
