"""From a Connect plan or SQL text, to a typed tree, to steps."""
