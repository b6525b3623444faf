"""Sweeps and tuning, which are sessions of many rows, and choosing the run behind advice."""
