"""Programs that write some of the workloads' source. Their lines count as its effort."""
