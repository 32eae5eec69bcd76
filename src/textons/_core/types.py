"""Array aliases, and parameter types whose ranges are checked."""

import os
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

Float32: TypeAlias = NDArray[np.float32]
Float64: TypeAlias = NDArray[np.float64]
Int32: TypeAlias = NDArray[np.int32]
Int64: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
PathLike: TypeAlias = str | os.PathLike[str]
#: Rows and columns, each with a start and a stop inside the image.
Window: TypeAlias = tuple[slice, slice]

Count: TypeAlias = Annotated[int, Meta(ge=1, le=10_000_000)]
Size: TypeAlias = Annotated[int, Meta(ge=1, le=1024)]
Positive: TypeAlias = Annotated[float, Meta(gt=0, le=1e12)]
NonNegative: TypeAlias = Annotated[float, Meta(ge=0, le=1e12)]
Fraction: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Seed: TypeAlias = Annotated[int, Meta(ge=0, le=2**32 - 1)]
