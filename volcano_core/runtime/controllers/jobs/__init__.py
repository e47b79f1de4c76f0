"""The Job controller's side that meets the cluster: watches in, writes out."""
