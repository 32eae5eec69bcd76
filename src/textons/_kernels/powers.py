"""Powers and logarithms that compile to vector instructions, as the C library's do not."""

import numpy as np

from textons._core.jit import inlined, kernel

_LN2, _LOG2E = np.float32(np.log(2)), np.float32(1 / np.log(2))
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
# The Taylor series of exp r, and of ln((1 + t) / (1 − t)) / t in t², from the highest power down.
_EXP_SERIES = tuple(np.float32(1 / term) for term in (720, 120, 24, 6, 2, 1, 1))
_LOG_SERIES = tuple(np.float32(2 / term) for term in (7, 5, 3, 1))


@kernel
def exp(x: np.float32) -> np.float32:
    """eˣ, to about 10⁻⁶, for |x| < 87."""
    twos = np.rint(x * _LOG2E)
    scale = np.int32((np.int32(twos) + 127) << 23).view(np.float32)
    return np.float32(scale * _polynomial(_EXP_SERIES, x - twos * _LN2))


@kernel
def log(x: np.float32) -> np.float32:
    """ln x, to about 10⁻⁷, for x > 0."""
    bits = np.float32(x).view(np.int32)
    twos = np.int32(bits - _ROOT_HALF_BITS) >> 23
    rest = np.int32(bits - (twos << 23)).view(np.float32)
    t = (rest - np.float32(1)) / (rest + np.float32(1))
    return np.float32(np.float32(np.int32(twos)) * _LN2 + t * _polynomial(_LOG_SERIES, t * t))


@inlined
def _polynomial(coefficients: tuple[np.float32, ...], x: np.float32) -> np.float32:
    value = np.float32(0)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value
