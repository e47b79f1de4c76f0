"""Calls an HTTP extender, by Volcano's protocol. Imported only where one is configured."""
