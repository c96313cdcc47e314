"""Spark's functions, one file a family, all in the table of table.py."""
