"""The contracts: workloads, implementations, backends, and what makes an answer right."""
