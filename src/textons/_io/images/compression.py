"""Whether compression has changed a file's values, which matters to masks and labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CODESTREAM, _CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"
_WAVELET_AT, _IRREVERSIBLE = 13, b"\0"


def is_lossy(name: str, content: bytes) -> bool | None:
    """Whether data in the format `name` was compressed with loss, or None if it does not say."""
    if name == "WebP":
        return _is_lossy_webp(content)
    if name == "Jpeg2K":
        # The reversible wavelet loses detail too, when the writer was given a size to meet.
        return _is_irreversible(content) or None
    return name in ("Jpeg", "Avif")


def has_ripples(samples: NDArray[Any]) -> bool:
    """Whether the values crowd next to 0 and the peak, as those of a compressed mask do."""
    peak = float(samples.max())
    between = samples[(samples > 0) & (samples < peak)]
    low, high = np.count_nonzero(between < peak / 8), np.count_nonzero(between > peak * 7 / 8)
    return bool(low and high and low + high > between.size / 2 and len(np.unique(between)) > 8)


def _is_lossy_webp(content: bytes) -> bool:
    """Whether it has a VP8 chunk, which may follow a long profile or alpha plane."""
    start = 12
    while start < len(content) and content[start : start + 4] != b"VP8 ":
        start += 8 + -(-int.from_bytes(content[start + 4 : start + 8], "little") // 2) * 2
    return start < len(content)


def _is_irreversible(content: bytes) -> bool:
    start = content.find(_CODESTREAM) + 2
    while start < len(content) and content[start : start + 2] != _CODING_STYLE:
        start += 2 + int.from_bytes(content[start + 2 : start + 4])
    return content[start + _WAVELET_AT : start + _WAVELET_AT + 1] == _IRREVERSIBLE
