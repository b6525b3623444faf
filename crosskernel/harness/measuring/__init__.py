"""The timed call, its guards, and the passes that measure it."""
