"""Keeping file names and labels from acting on the terminal that shows them."""

import re

# Control characters but tab and newline, the same as bytes of a name that is not UTF-8, and the
# marks that reorder a line.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\udc80-\udc9f\u202a-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """The text, with every character that a terminal would obey spelled out, as in `\\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)
