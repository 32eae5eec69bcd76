"""How much pixels differ from those a few steps away."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Bools, Float32, Float64


@kernel
def lag_gaps(grey: Float32, inside: Bools, count: int, step: int) -> Float64:
    """The mean absolute gap to the pixels 1, 2, 4... to the right and below, on every `step`th row.

    Only pairs that are wholly inside count. A lag with no such pair repeats the one before.
    """
    rows, columns = grey.shape
    gaps = np.zeros(count)
    for index in range(count):
        lag, total, pairs = 1 << index, 0.0, 0
        for row in range(0, rows, step):
            here, counts = grey[row], inside[row]
            for down, across in ((0, lag), (lag, 0)):
                if row + down < rows:
                    there, others = grey[row + down, across:], inside[row + down, across:]
                    row_total = np.float32(0)
                    for column in range(columns - across):
                        both = counts[column] & others[column]
                        row_total += np.float32(both) * abs(here[column] - there[column])
                        pairs += both
                    total += float(row_total)
        gaps[index] = total / pairs if pairs else gaps[max(index - 1, 0)]
    return gaps
