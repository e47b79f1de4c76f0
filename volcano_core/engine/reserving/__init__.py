"""Looks ahead, to set room aside for gangs that have waited long and to estimate starts."""
