"""The webhooks component: admission over TLS, which needs nothing but the API server."""
