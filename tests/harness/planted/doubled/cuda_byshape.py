from .replays import replaying

run = replaying(lambda job: job.shapes["x"])
