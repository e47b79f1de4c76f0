"""What the sandbox starts with: GPU nodes, and unless it is empty, tenants with a past and a present."""
