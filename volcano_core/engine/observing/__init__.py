"""How the cluster's objects become state."""
