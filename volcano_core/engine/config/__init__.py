"""From the text of a configuration to the plugins that judge each queue's gangs."""
