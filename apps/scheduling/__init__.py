"""The web's questions to the scheduler, and the task that runs a cycle."""
