"""Calls users' Python functions, in a worker process or on the calling thread."""
