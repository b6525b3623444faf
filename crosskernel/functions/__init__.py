"""`crosskernel.bench`: a user's own functions, made into a workload and its implementations."""
