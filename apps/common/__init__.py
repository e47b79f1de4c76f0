"""What the apps share: the way to the cluster, the read model and its projector, and the API's plumbing."""
