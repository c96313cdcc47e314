"""The typed relations, and the functions that build them from syntax. One file a family."""
