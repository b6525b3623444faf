"""Decoupled look-back (Merrill and Garland, 2016): how the tuned variants scan in one pass.

A block loads a tile, and needs the sum of all the tiles before it. Waiting for its neighbour's
finished sum would make the tiles take turns. So each tile publishes a state, in two steps:

    EMPTY    nothing yet
    OWN      the sum of its own terms, which it knows as soon as it has loaded them
    PREFIX   the sum of all terms up to its end

A block walks back over the states, adding OWN sums until it meets a PREFIX, and waits only where
one is EMPTY. The flag is the high half of a 64-bit word and the sum the low, so they arrive
together, and no fence is needed.

Blocks start in no promised order, and one that waited for a block that had no room to start would
wait for ever. So a block's tile is the number that it draws from a counter once it is running. The
counter is the word after the last state.
"""

from crosskernel.kit import Buffer, blocks

EMPTY, OWN, PREFIX = 0, 1, 2


def states_for(count: int, tile: int) -> dict[str, Buffer]:
    """A state for each tile, and then the counter. All must be 0 before a scan."""
    return {"states": Buffer((blocks(count, tile) + 1,), "int64")}
