"""How the tuned GPU variants divide the pairs: groups of bodies, by slices of the other bodies.

With a block for each group alone, a GPU would have too few to share evenly. So a block sums one
slice's pulls on one group, and a second kernel adds up the slices, in the same order every time.
"""

from crosskernel.kit import Job, blocks

from .workload import Params

BLOCKS_PER_PROCESSOR = 128  # So many that the wait for the last one is under 1% of the time.
MOST_SLICES = 64  # Each costs 12 bytes a body.


def slices_of(job: Job[Params], group: int, tile: int) -> tuple[int, int]:
    """How many slices there are, and the bodies in each, which are a whole number of tiles."""
    n = job.shapes["bodies"][0]
    wanted = blocks(BLOCKS_PER_PROCESSOR * job.hardware.processors, blocks(n, group))
    length = tile * blocks(n, tile * min(wanted, MOST_SLICES))
    return blocks(n, length), length
