"""Judging outputs against an oracle."""
