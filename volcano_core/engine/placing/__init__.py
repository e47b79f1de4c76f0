"""Finds nodes for a gang's tasks in the room that is free."""
