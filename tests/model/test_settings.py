from typing import Annotated, Literal

import msgspec
import pytest

from crosskernel.model.settings import make_params, parse_settings
from crosskernel.system.errors import InputError


class Params(msgspec.Struct):
    k: Annotated[int, msgspec.Meta(ge=1)] = 1
    rate: float = msgspec.field(default=0.5, name="lambda")
    mode: Literal["drop", "refuse"] = "refuse"
    text: str = ""
    flag: bool = False


def params(*pairs):
    return make_params(Params, parse_settings(pairs))


def test_values_are_read_as_people_write_them():
    got = params("k=1e3", "lambda=.25", "text=a=b", "flag=true", "mode=drop")
    assert got == Params(1000, 0.25, "drop", "a=b", True)


@pytest.mark.parametrize(
    ("pair", "cause"),
    [("k=0", ">= 1"), ("k=2.5", "int"), ("k=many", "k=many"), ("mode=skip", "drop, refuse")],
)
def test_a_bad_value_is_refused_with_what_was_expected(pair, cause):
    with pytest.raises(InputError, match=cause):
        params(pair)
