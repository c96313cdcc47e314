"""Turns fitted estimators and boosters into native models. UnsupportedError says why one cannot be."""
