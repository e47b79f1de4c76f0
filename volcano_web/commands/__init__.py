"""The commands that need no Django, other than `up`."""
