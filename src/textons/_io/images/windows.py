"""Windows: rectangles of an image, each a pair of slices."""

from textons._core.types import Window

WHOLE = (slice(None), slice(None))


def cut_into_tiles(shape: tuple[int, ...], side: int) -> list[Window]:
    """Cover an image with tiles of at most `side` pixels each way, row by row."""
    rows, columns = shape[:2]
    return [
        (slice(top, min(top + side, rows)), slice(left, min(left + side, columns)))
        for top in range(0, rows, side)
        for left in range(0, columns, side)
    ]


def widened(window: Window, margin: int, shape: tuple[int, ...]) -> tuple[Window, Window]:
    """Add a margin, as far as the image has room. Also return the original window within it."""
    rows, columns = (
        slice(max(part.start - margin, 0), min(part.stop + margin, side))
        for part, side in zip(window, shape, strict=False)
    )
    down, across = (
        slice(part.start - wide.start, part.stop - wide.start)
        for part, wide in zip(window, (rows, columns), strict=True)
    )
    return (rows, columns), (down, across)
