"""The parts of the `soak` workload."""
