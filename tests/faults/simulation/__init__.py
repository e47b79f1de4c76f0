"""Replicas of the real runtime on the sandbox, under faults that a seed chooses, on a virtual clock."""
