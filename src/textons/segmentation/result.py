"""A finished map, and the files made from it."""

import colorsys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textons._core.errors import ParameterError
from textons._core.types import Float32, PathLike, Window
from textons._io.images.disk_array import DiskArray
from textons._io.images.geometry import Geometry
from textons._io.images.image_marks import TEXTURE_MAP
from textons._io.images.map_files import Painter, write_map
from textons._io.images.picture import PictureReader
from textons._io.images.windows import widened
from textons._io.outputs.writing import atomic_write

Store: TypeAlias = NDArray[Any] | DiskArray

_TINT = 0.35


def check_map_names(*paths: PathLike | None) -> None:
    """Raise `ParameterError` for output names of the wrong kind, or two that are the same."""
    given = [Path(path) for path in paths if path is not None]
    if wrong := [path for path in given if path.suffix.lower() not in (".png", ".tif", ".tiff")]:
        raise ParameterError(f"cannot write {wrong[0]}: the name must end in .png or .tif")
    if len({path.resolve() for path in given}) < len(given):
        raise ParameterError("the labels, overlay and confidence each need a file of their own")


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A map of which texture each pixel shows. `segment` makes one.

    A large map stays in a temporary file until `labels` or `confidence` is read.

    Attributes
    ----------
    labels : unsigned integer array of shape (rows, columns)
        Each pixel's label. 0 marks the pixels that took no part.
    confidence : float32 array of shape (rows, columns)
        How much of the texture around each pixel supports its label, from 0 to 1.
    names, areas, fractions : dict
        Each label's name, number of pixels, and share of the pixels that took part.
    window : int
        The width in pixels over which texture was pooled.

    Examples
    --------
    >>> import textons
    >>> stripes, noise = np.indices((64, 80))[1] % 4 / 3, np.random.default_rng(0).random((64, 48))
    >>> result = textons.segment(np.hstack([stripes, noise]), regions=2)
    >>> result.names, sum(result.areas.values())
    ({1: 'region 1', 2: 'region 2'}, 8192)
    """

    names: dict[int, str]
    areas: dict[int, int]
    window: int
    _labels: Store = field(repr=False)
    _confidence: Store = field(repr=False)
    _reader: PictureReader = field(repr=False)
    _geometry: Geometry = field(repr=False)
    _black_and_white: tuple[float, float] = field(repr=False)

    @property
    def fractions(self) -> dict[int, float]:
        """Each label's share of the pixels that took part."""
        total = sum(self.areas.values())
        return {label: area / total for label, area in self.areas.items()}

    @cached_property
    def labels(self) -> NDArray[Any]:
        """`(rows, columns)` unsigned integers."""
        return self._labels[:, :]

    @cached_property
    def confidence(self) -> Float32:
        """How much of the texture around each pixel supports its label, from 0 to 1."""
        return np.asarray(self._confidence[:, :] / np.float32(255), np.float32)

    def save(
        self, path: PathLike, *, overlay: PathLike | None = None, confidence: PathLike | None = None
    ) -> None:
        """Write PNG or TIFF files with the image's pixel size. None appears until all are whole.

        Parameters
        ----------
        path : path
            For the labels, in 8 bits, or 16 if any is above 255.
        overlay : path, optional
            For the image in grey, tinted by label.
        confidence : path, optional
            For the confidence, from 0 to 255.
        """
        check_map_names(path, overlay, confidence)
        painters: list[tuple[PathLike | None, Painter]] = [
            (path, self._labels.__getitem__),
            (overlay, self._overlay),
            (confidence, self._confidence.__getitem__),
        ]
        with ExitStack() as files:
            for target, paint in painters:
                if target is not None:
                    temporary = files.enter_context(atomic_write(target, TEXTURE_MAP))
                    write_map(temporary, paint, self._reader.shape, self._geometry)

    @cached_property
    def _palette(self) -> NDArray[np.uint8]:
        """Each label's colour. Hues a golden angle apart stay distinct however many there are."""
        palette = np.zeros((max(self.names) + 1, 3), np.uint8)
        for index, label in enumerate(self.names):
            palette[label] = np.multiply(colorsys.hsv_to_rgb(index * 0.382 % 1, 0.9, 1), 255)
        return palette

    def _overlay(self, window: Window) -> NDArray[np.uint8]:
        """The image in grey, tinted by label, with the boundaries in full colour."""
        wide, inner = widened(window, 1, self._reader.shape)
        labels = self._labels[wide]
        black, white = self._black_and_white
        grey = np.clip((self._reader.read(wide).grey - black) / (white - black or 1), 0, 1)
        shade = (grey * (labels > 0) * np.float32(255 * (1 - _TINT))).astype(np.uint8)
        drawing = (self._palette * _TINT).astype(np.uint8).take(labels, axis=0) + shade[..., None]
        edges = np.zeros(labels.shape, bool)
        edges[1:] = labels[1:] != labels[:-1]
        edges[:, 1:] |= labels[:, 1:] != labels[:, :-1]
        drawing[edges] = self._palette[labels[edges]]
        return np.asarray(drawing[inner], np.uint8)
