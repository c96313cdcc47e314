"""Volley against its peers, side by side, with the answers checked. Run it with `make bench`."""
