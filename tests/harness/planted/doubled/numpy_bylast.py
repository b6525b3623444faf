from .replays import replaying_the_last

run = replaying_the_last()
