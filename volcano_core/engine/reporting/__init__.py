"""What the scheduler says: statuses and events to the cluster, explanations and figures to people."""
