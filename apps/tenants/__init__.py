"""Who may do what: tenants, users, signing in, the one permission check, and the audit log."""
