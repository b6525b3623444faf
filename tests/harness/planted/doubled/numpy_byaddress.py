from .replays import address, replaying

run = replaying(address)
