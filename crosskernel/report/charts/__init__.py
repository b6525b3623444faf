"""A chart in each module."""
