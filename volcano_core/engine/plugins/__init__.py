"""Volcano's plugins, and the built-in policy's own. `registry` has them by name."""
