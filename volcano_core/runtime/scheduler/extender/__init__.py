"""Calls an HTTP extender, by Volcano's protocol. `feed` imports the rest once one is configured."""
