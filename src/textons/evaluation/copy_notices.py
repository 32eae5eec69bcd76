"""What an evaluation says about images that share pixels."""

from typing import NamedTuple


class Notice(NamedTuple):
    """A kind of duplicate, what it means for the figures, and a line for each case."""

    title: str
    remark: str
    lines: list[str]


def duplicate_notices(
    identical: list[list[str]],
    near: list[tuple[str, str]],
    scenes: list[list[str]],
    left_out: list[str],
    allow_overlaps: bool,
) -> list[Notice]:
    """The wording that warnings and reports share."""
    together = "They are never on both sides of a split."
    notices = (
        Notice("Identical pictures", together, [" = ".join(paths) for paths in identical]),
        Notice(
            "Near-copies and overlapping crops",
            "They are split like other images, as asked, and can flatter the figures."
            if allow_overlaps
            else together,
            [" ~ ".join(paths) for paths in near],
        ),
        Notice(
            "Repeated shots of one scene",
            "They are split like other images. Shots of the same specimen need a group.",
            [f"{paths[0]} and {len(paths) - 1} more" for paths in scenes],
        ),
        Notice(
            "Test images left out",
            "They share a picture or a group with the training set.",
            left_out,
        ),
    )
    return [notice for notice in notices if notice.lines]
