"""The `controllers` component: runs the plans of `volcano_core.controllers` against the cluster."""
