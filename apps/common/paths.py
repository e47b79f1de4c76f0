"""The parts of URLs that name things."""

# Names go into the cluster's URLs and selectors, so nothing else gets as far as a view.
NAME = r"(?P<name>[a-z0-9][a-z0-9.-]*)"
IN_NAMESPACE = r"namespaces/(?P<namespace>[a-z0-9][a-z0-9-]*)"
POLICY_NAME = r"(?P<name>[-._a-zA-Z0-9]+)"
