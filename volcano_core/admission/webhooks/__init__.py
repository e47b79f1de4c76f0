"""Admission as the API server asks for it. Serving it over TLS is `volcano_core.runtime.webhooks`."""
