"""Divides the nodes among schedulers, and hands them over from one to another."""
