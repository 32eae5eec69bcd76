"""Wording shared by the errors that name several files."""

from collections.abc import Sequence


def listing(problems: Sequence[str], limit: int = 10) -> str:
    """One indented line per problem, with a count in place of those beyond `limit`."""
    lines = list(problems[:limit])
    if len(problems) > limit:
        lines.append(f"... and {len(problems) - limit} more")
    return "".join(f"\n  {line}" for line in lines)
