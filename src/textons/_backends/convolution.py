"""Convolution with a bank of filters, through the Fourier transform."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from textons._core.types import Float32
from textons._kernels.blocks import scratch


class FilterBank:
    """Square filters `(n, side, side)`: complex, or real and then applied two at a time."""

    def __init__(self, filters: NDArray[Any]) -> None:
        self.filters = filters
        if not np.iscomplexobj(filters):
            even = np.pad(filters, ((0, len(filters) % 2), (0, 0), (0, 0)))
            filters = even[::2] + 1j * even[1::2]
        self._complex = filters
        self._spectra = lru_cache(maxsize=6)(self._transform)

    def responses(self, tile: Float32) -> Iterator[Float32]:
        """Yield each complex filter's or real pair's `(rows, columns, 2)` convolution.

        The valid region starts at the origin, and the rest is to be ignored. Each array is
        overwritten by the next.
        """
        shape = transform_shape(tile.shape)
        padded = np.zeros(shape, np.float32)
        padded[: tile.shape[0], : tile.shape[1]] = tile
        image = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
        # The transform is a fifth faster on arrays that start on a cache line.
        product, response = scratch(2, 2 * padded.size).reshape(2, *shape, 2)
        for spectrum in self._spectra(shape):
            np.multiply(image, spectrum, out=product.view(np.complex64))
            cv2.idft(product, response)
            yield response

    def _transform(self, shape: tuple[int, int]) -> list[NDArray[np.complex64]]:
        side = self._complex.shape[1]
        spectra = []
        for taps in self._complex:
            padded = np.zeros((*shape, 1), np.complex64)
            padded[:side, :side, 0] = taps / (shape[0] * shape[1])
            shifted = np.roll(padded, (1 - side, 1 - side), axis=(0, 1))
            spectra.append(cv2.dft(shifted.view(np.float32)).view(np.complex64))
        return spectra


def transform_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """What to pad a tile to: few, fast sizes, so that images of many share spectra and plans."""
    rows, columns = (8 * cv2.getOptimalDFTSize(-(-side // 8)) for side in shape)
    return rows, columns
