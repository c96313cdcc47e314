"""The Python face of the C runtime."""
