"""Which rows a run has, and the problems that they get."""
