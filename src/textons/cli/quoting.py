"""Command lines that a user can paste."""

import os
import shlex
import subprocess
from collections.abc import Sequence


def command_line(arguments: Sequence[str]) -> str:
    """`textons` and its arguments, quoted for this platform's shell."""
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quote(["textons", *arguments])
