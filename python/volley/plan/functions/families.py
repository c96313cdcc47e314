"""Importing this fills the table."""

import importlib
import pkgutil

from volley.plan import functions

for module in pkgutil.iter_modules(functions.__path__):
    importlib.import_module(f"{functions.__name__}.{module.name}")
