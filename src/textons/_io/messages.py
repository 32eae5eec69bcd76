"""Wording shared by the errors that name files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from textons._core.errors import ImageError
from textons._core.terminal import escaped

#: What an array is called, since it has no path.
UNNAMED_IMAGE = "the image"

_MOST_REFUSALS = 100


def listing(problems: Sequence[str], limit: int = 10) -> str:
    """One indented line per problem, with a count in place of those beyond `limit`."""
    lines = list(problems[:limit])
    if len(problems) > limit:
        lines.append(f"... and {len(problems) - limit} more")
    return "".join(f"\n  {escaped(line)}" for line in lines)


@contextmanager
def naming_image(name: object) -> Iterator[None]:
    """Put `name` in front of any `ImageError` raised inside."""
    try:
        yield
    except ImageError as error:
        raise ImageError(error.args[0], str(name)) from error.__cause__


def raise_refusals(results: Sequence[object]) -> None:
    """Raise one `ImageError` for all those among `results`, which has an entry for each image.

    Arrays are named by their place. If every image fails for one cause, that is said once.
    """
    refusals = [
        ImageError(result.cause, f"image {index}") if result.image == UNNAMED_IMAGE else result
        for index, result in enumerate(results)
        if isinstance(result, ImageError)
    ]
    lines = list(map(str, refusals))
    if len(lines) == len(results) == 1:
        raise refusals[0]
    if len(lines) == len(results) > 3 and len({each.cause for each in refusals}) == 1:
        raise ImageError(f"all {len(results)} images are refused like the first, {lines[0]}")
    if lines:
        raise ImageError(
            f"{len(lines)} of {len(results)} images cannot be used:{listing(lines, _MOST_REFUSALS)}"
        )
