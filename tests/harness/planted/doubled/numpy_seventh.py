from .replays import spoiling

run = spoiling(lambda call: call % 7 == 0, lambda y: y + 0.5)
