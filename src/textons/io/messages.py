"""Wording shared by the errors that name files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from textons._core.errors import ImageError


def listing(problems: Sequence[str], limit: int = 10) -> str:
    """One indented line per problem, with a count in place of those beyond `limit`."""
    lines = list(problems[:limit])
    if len(problems) > limit:
        lines.append(f"... and {len(problems) - limit} more")
    return "".join(f"\n  {line}" for line in lines)


@contextmanager
def naming_image(name: object) -> Iterator[None]:
    """Put `name` in front of any `ImageError` raised inside."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{name}: {error}") from error.__cause__
