"""Pictures that are alike go through an extractor together, as one stack on a device."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textons._backends import CPU, Backend
from textons._backends.stack import Stack
from textons._core.blocks import Features
from textons._core.errors import ImageError
from textons._core.parallel import run_with
from textons._io.images.picture import Picture
from textons.features.base import Extractor


def extract_in_stacks(
    extractor: Extractor,
    pictures: Sequence[Picture],
    backend: Backend,
    working_bytes: Callable[[Picture], int],
) -> list[Features | ImageError]:
    """`extract_batch` for an extractor whose `extract` is written wholly in backend operations."""
    found: dict[int, Features | ImageError] = {}
    for numbers in _stacks(pictures, lambda picture: backend.memory // working_bytes(picture)):
        alike = [pictures[number] for number in numbers]
        try:
            found.update(zip(numbers, _extract_stack(extractor, alike, backend), strict=True))
        except ImageError:
            # All of them are too small or too thinly masked. Each gets an error in its own name.
            found.update(zip(numbers, extractor.extract_batch(alike, CPU), strict=True))
    return [found[number] for number in range(len(pictures))]


def _stacks(pictures: Sequence[Picture], room: Callable[[Picture], int]) -> Iterator[list[int]]:
    """Batch the pictures that have the same shape and mask, and so the same views and tiles.

    `room` says how many such pictures fit on the device. Yields each batch's indices.
    """
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for number, picture in enumerate(pictures):
        mask = None if picture.mask is None else picture.mask.tobytes()
        groups[picture.pixels.shape, mask].append(number)
    for numbers in groups.values():
        count = -(-len(numbers) // max(room(pictures[numbers[0]]), 1))
        yield from (part.tolist() for part in np.array_split(numbers, count))


def _extract_stack(
    extractor: Extractor, pictures: list[Picture], backend: Backend
) -> list[Features]:
    with backend.session() as device, run_with(jobs=1):
        # Stacks stand in for arrays from here to the features.
        pixels: Any = Stack(device.upload([picture.pixels for picture in pictures]))
        stacks: Any = extractor.extract(replace(pictures[0], pixels=pixels))
        blocks = [device.download(block.tensor) for block in stacks]
    # Copies free the page-locked memory of the transfer.
    return [[block[number].copy() for block in blocks] for number in range(len(pictures))]
