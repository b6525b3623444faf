"""A command that never drops a value: by default, the last of a repeated option would win."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from ..model.settings import require_once


class Verb(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        single = (one for one in given if not (one.multiple or getattr(one, "is_flag", False)))
        require_once(Counter(one.opts[0] for one in single))
        return super().parse_args(ctx, args)
