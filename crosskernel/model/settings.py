"""Turning `--set KEY=VALUE` into typed parameters."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from ..record.schema import Setting
from ..system.errors import InputError

S = TypeVar("S", bound=msgspec.Struct)
Settings = Mapping[str, Setting]


def parse_settings(pairs: Iterable[str]) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f'--set "{pair}": expected KEY=VALUE, such as k=8')
        if (first := settings.setdefault(key := key.strip(), value)) != value:
            raise InputError(
                f'--set {key} is given as "{first}" and as "{value}"; give one, or time both with '
                "`crosskernel sweep --over`"
            )
    return settings


def require_once(counts: Mapping[str, int]) -> None:
    """`counts` says how often each option that takes one value was given."""
    for option, count in counts.items():
        if count > 1:
            raise InputError(f"{option} is given {count} times, but takes one value; give one")


def require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f' (did you mean "{near[0]}"?)' if near else ""
            raise InputError(f'no {what} "{name}"{hint}; choose from {", ".join(known)}')


def field_names(params_type: type[msgspec.Struct]) -> tuple[str, ...]:
    return tuple(field.encode_name for field in msgspec.structs.fields(params_type))


def make_params(params_type: type[S], settings: Settings) -> S:
    """Settings that are not fields of `params_type` are left for others."""
    return params_type(
        **{
            field.name: _convert(field.encode_name, settings[field.encode_name], field.type)
            for field in msgspec.structs.fields(params_type)
            if field.encode_name in settings
        }
    )


def positive_integer(key: str, value: Setting) -> int:
    number: int = _convert(key, value, int)
    if number < 1:
        raise InputError(f"--set {key}={value}: expected a whole number of at least 1")
    return number


def _convert(key: str, value: Setting, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error)
    try:  # People write ".5" and "1_000", which JSON's numbers do not allow.
        return msgspec.convert(float(str(value)), kind, strict=False)
    except (ValueError, msgspec.ValidationError):
        kinds = msgspec.inspect.type_info(kind)
        if isinstance(kinds, msgspec.inspect.LiteralType):
            cause = f"choose from {', '.join(map(str, kinds.values))}"
        cause = cause.removesuffix(", got `str`").replace("`", "")
        raise InputError(f"--set {key}={value}: {cause[0].lower()}{cause[1:]}") from None
