"""Running, checking and timing implementations, and the pytest plugin that drives it."""
