"""The side that does I/O: a package or module for each component, and the parts that they share."""
