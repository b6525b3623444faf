"""What a run stores, and the pure functions that summarise it."""
