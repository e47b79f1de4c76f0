"""The map of the fabric, and how it is discovered."""
