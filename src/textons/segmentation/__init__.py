"""Maps of the textures in one image of any size.

`Mapper` learns from a bounded sample: textons (`texton_maps`), a partition of the sample's squares
(`partition`), then a score for each texton (`labeller`). Tiles are labelled independently.
"""

from textons.segmentation.result import Segmentation
from textons.segmentation.task import segment

__all__ = ["Segmentation", "segment"]
