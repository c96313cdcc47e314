"""Serves the Spark Connect protocol in process, and runs the steps of a plan."""
