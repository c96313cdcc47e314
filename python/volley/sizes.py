"""Sizes, as settings give them."""

import re


def size_in_bytes(text: str) -> int:
    """Raises ValueError unless the text is such as 512m, 1.5GiB or 67108864b."""
    if not (size := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?\s*", text.lower())):
        raise ValueError(f"expected a size such as 512m or 8g, not {text!r}")
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " "))
