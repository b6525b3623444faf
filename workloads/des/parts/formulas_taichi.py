"""Gates as formulas of &, |, ^ and ~.

Taichi cannot ask for LOP3, the instruction for any function of three words. So each gate's truth
table is written as its shortest formula, which the assembler may fuse back into one.
"""

import itertools
import operator
from typing import Any

_ONES = 0xFF
_INPUTS = (0xF0, 0xCC, 0xAA)  # The tables of a, b and c themselves.
# Earlier ones win ties. The compiler regroups chains of xor across gates, which then fuse worse.
_OPERATORS = (operator.or_, operator.and_, operator.xor)


def _shortest() -> dict[int, tuple[Any, ...]]:
    """For every other table, an operator and the tables of its operands. Inverting is free."""
    recipes: dict[int, tuple[Any, ...]] = {_ONES ^ x: (operator.invert, x) for x in _INPUTS}
    by_cost = [[*_INPUTS, *recipes]]
    while len(recipes) + len(_INPUTS) < 256:
        known = len(recipes)
        for apply, cost in itertools.product(_OPERATORS, range(len(by_cost))):
            for x, y in itertools.product(by_cost[cost], by_cost[-1 - cost]):
                if apply(x, y) not in _INPUTS:
                    recipes.setdefault(apply(x, y), (apply, x, y))
        for x in list(recipes)[known:]:
            recipes.setdefault(_ONES ^ x, (operator.invert, x))
        by_cost.append(list(recipes)[known:])
    return recipes


_RECIPES = _shortest()


def formula(table: int, *wires: Any) -> Any:
    """Runs while a kernel is compiled, and builds the gate's expression from those of its wires."""
    if table in _INPUTS:
        return wires[_INPUTS.index(table)]
    apply, *operands = _RECIPES[table]
    return apply(*(formula(operand, *wires) for operand in operands))
