"""Reads the plans that pyspark's Connect client sends."""
