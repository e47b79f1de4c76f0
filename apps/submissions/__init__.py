"""New jobs: one or a batch, safe to repeat, from a manifest or a preset."""
