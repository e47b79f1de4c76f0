"""The queue tree and the scheduling policies, and changes to both."""
