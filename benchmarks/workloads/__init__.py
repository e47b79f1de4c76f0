"""One module a benchmark: its objects, what it measures and its targets."""
