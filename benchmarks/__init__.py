"""Speed on a real kube-apiserver, beside other schedulers. docs/performance.md has the method."""
