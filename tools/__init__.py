"""For maintainers: recording the GPU runs, and publishing their figures. Not installed."""
