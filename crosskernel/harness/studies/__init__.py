"""Sweeps and tuning, which are sessions of many rows, and finding evidence for advice."""
