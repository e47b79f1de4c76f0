"""Windows in which nodes are set aside."""
