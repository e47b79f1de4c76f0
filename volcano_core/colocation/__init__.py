"""What the node agent decides. Each function returns cgroup writes or API writes, as data."""
