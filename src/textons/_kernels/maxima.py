"""The strongest of several filter responses."""

from textons._core.jit import kernel
from textons._core.types import Float32


@kernel
def keep_strongest(pair: Float32, strongest: Float32) -> None:
    """Raise `strongest` to the magnitudes of two responses, interleaved along `pair`'s rows."""
    for row in range(strongest.shape[0]):
        for column in range(strongest.shape[1]):
            larger = max(abs(pair[row, 2 * column]), abs(pair[row, 2 * column + 1]))
            strongest[row, column] = max(strongest[row, column], larger)
