"""SQL text, as syntax and frames. sqlglot only parses: what is not read here is refused by name."""
