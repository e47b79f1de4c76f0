"""Replays of jobs under several configurations, each in a child process."""
