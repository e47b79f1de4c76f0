"""Whose turn it is, why the others were refused, and what wakes them."""
