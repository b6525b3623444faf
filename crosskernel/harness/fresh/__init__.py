"""Measurements that need a new process for each row, since the shared workers are warm."""
