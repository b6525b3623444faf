"""The timed call, the guards around it, and the rounds that measure it."""
