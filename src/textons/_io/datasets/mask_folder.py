"""Pairing images with the masks in a folder, by relative path and stem."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from textons._core.errors import DataError
from textons._io.datasets.folders import list_images
from textons._io.datasets.mask_files import masks_among

_MASK_ENDING = re.compile("[-_. ]mask$", re.IGNORECASE)


class MaskFolder:
    """The masks under `root`. `oak/1.jpg` pairs with `root/oak/1.png`, or else `1_mask.png`.

    `root` may hold the images too, each with its mask beside it.
    """

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise DataError(f"the mask folder {root} does not exist")
        self.root = root
        self._masks: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._owners: dict[Path, Path] = {}
        self._files = list_images(root)
        for mask in self._files:
            self._masks[_key(mask)].append(root / mask)
        exact = dict(self._masks)
        for (*folders, stem), masks in exact.items():
            if (plain := (*folders, _MASK_ENDING.sub("", stem))) not in exact:
                self._masks[plain] += masks
        if not self._masks:
            raise DataError(f"the mask folder {root} holds no images")

    def find(self, image: Path, relative: Path | None = None) -> str:
        """The mask of `image`, or the path at which it is missing.

        `relative` is the image's place in a folder that was searched, all of which must match.
        An image named on its own has none, and takes the mask that shares most of its path.
        """
        if image.absolute().is_relative_to(self.root.absolute()) and (
            beside := self._beside.get(image.absolute())
        ):
            return str(self._claim(image, beside))
        parts = _key(image.absolute())
        lengths = range(len(relative.parts), len(parts)) if relative else range(len(parts), 0, -1)
        for length in lengths:
            if candidates := self._masks.get(parts[-length:]):
                return str(self._claim(image, candidates))
        return str(self.root / (relative or Path(image.name)).parent / f"{image.stem}.png")

    @cached_property
    def _beside(self) -> dict[Path, list[Path]]:
        """The masks of the photos that are in this folder themselves."""
        found = defaultdict(list)
        for mask, photo in masks_among(self.root, self._files).items():
            found[(self.root / photo).absolute()].append(self.root / mask)
        return found

    def _claim(self, image: Path, candidates: list[Path]) -> Path:
        if len(candidates) > 1:
            names = " and ".join(map(str, candidates))
            raise DataError(f"{image} has more than one mask, {names}; keep one")
        (mask,) = candidates
        if mask.absolute() == image.absolute():
            raise DataError(f"{image} would be its own mask; keep masks in another folder")
        owner = self._owners.setdefault(mask, image)
        if owner.parent != image.parent and owner.parent.resolve() != image.parent.resolve():
            raise DataError(
                f"the mask {mask} matches both {owner} and {image}; "
                "put the masks in subfolders named like those of the images"
            )
        return mask


def _key(path: Path) -> tuple[str, ...]:
    return (*path.parent.parts, path.stem)
