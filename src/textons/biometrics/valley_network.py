"""Two small convolutional networks that point to the valleys between a hand's fingers.

`training/valley_networks.py` makes their weights, from drawings alone.
"""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import expit

from textons._core.types import Float32

WEIGHTS = Path(__file__).with_name("valley_networks.safetensors")
#: Of the 3x3 convolutions. Each but the last is rectified.
STRIDES = (2, 2, 1, 2, 1, 1, 1, 1, 1)
#: Pixels between the cells that vote.
CELL = 8
#: Pixels to a unit of the outputs that are lengths.
UNIT = 24


class Votes(NamedTuple):
    """What each cell says. Points and directions are x + iy, in pixels."""

    #: That the cell lies near the valleys of a hand.
    chance: Float32
    #: The mean of the three valleys.
    valleys: NDArray[np.complex128]
    #: Leads towards the fingers, and is as long as the hand is wide.
    axis: NDArray[np.complex128]
    #: The error that the cell expects of itself, in widths of the hand.
    doubt: Float32


def votes(network: Literal["finder", "refiner"], pixels: Float32) -> Votes:
    """Run a network on `standardised` pixels."""
    weights = _weights()
    for layer, stride in enumerate(STRIDES):
        padded = np.pad(np.maximum(pixels, 0) if layer else pixels, ((1, 1), (1, 1), (0, 0)))
        windows = sliding_window_view(padded, (3, 3, padded.shape[2]))[::stride, ::stride]
        sums = windows.reshape(-1, windows[0, 0].size) @ weights[f"{network}.{layer}.kernel"]
        pixels = (sums + weights[f"{network}.{layer}.bias"]).reshape(*windows.shape[:2], -1)
    rows, columns = np.indices(pixels.shape[:2]).reshape(2, -1) * CELL
    logit, right, down, axis_x, axis_y, log_width, log_doubt = pixels.reshape(len(rows), -1).T
    return Votes(
        expit(logit),
        columns + UNIT * right + 1j * (rows + UNIT * down),
        UNIT * np.exp(log_width + 1j * np.arctan2(axis_y, axis_x)),
        np.exp(log_doubt),
    )


def standardised(pixels: Float32, seen: Float32) -> Float32:
    """RGB with a mean of 0 and a deviation of 1 where `seen` is 1, and with 0 where it is 0."""
    if pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    shares = seen.ravel() / max(float(seen.sum()), 1)
    centred = (pixels - shares @ pixels.reshape(-1, 3)) * seen[..., None]
    deviation = np.sqrt(np.vdot(centred, centred) / max(3 * float(seen.sum()), 1))
    return np.asarray(centred / max(deviation, 1e-12), np.float32)


@cache
def _weights() -> dict[str, Float32]:
    return {name: values.astype(np.float32) for name, values in load_file(WEIGHTS).items()}
