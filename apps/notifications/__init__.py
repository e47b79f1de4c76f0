"""E-mail and chat messages about jobs."""
