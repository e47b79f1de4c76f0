"""The node agent: its loop, and its access to the cgroups."""
