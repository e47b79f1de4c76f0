"""The accounts of what has run, each queue's figures over time, and the reports on both."""
