"""Volcano's objects over REST: reads come from the read model, and audited writes go to the cluster."""
