from .replays import spoiling

run = spoiling(lambda call: 2 <= call <= 4, lambda y: 0 * y)
