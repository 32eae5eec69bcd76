"""`segment`, from its arguments to the finished map."""

import os
import warnings
from typing import Annotated

import numpy as np
from msgspec import Meta

from textons._core.errors import ParameterError
from textons._core.parallel import parallel_stream, run_with
from textons._core.stage import conform
from textons._core.types import Count, Int64, PathLike, Seed, Window
from textons._io.images.disk_array import DiskArray
from textons._io.images.geometry import Geometry
from textons._io.images.picture import ImageSource, PictureReader
from textons._io.images.sources import ImageData
from textons.classification.classifier import TextureClassifier, load_model
from textons.segmentation.mapper import POOL_WIDTHS, Mapper
from textons.segmentation.model_seeds import ModelSeeds
from textons.segmentation.result import Segmentation, Store
from textons.segmentation.scribbles import MOST_CLASSES, Scribbles
from textons.segmentation.tiling import plan_tiles

_Regions = Annotated[int, Meta(ge=2, le=MOST_CLASSES)]
_Width = Annotated[int, Meta(ge=POOL_WIDTHS[0], le=1024)]


def segment(
    image: ImageSource,
    *,
    regions: int | None = None,
    scribbles: ImageData | None = None,
    model: TextureClassifier | PathLike | None = None,
    no_data: float | None = None,
    window: int | None = None,
    memory: int = 1000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Segmentation:
    """Map the textures in one image. Give one of `regions`, `scribbles` and `model`.

    Parameters
    ----------
    image : path, array, bytes, binary file object or Masked
        The image. A TIFF that is given by its path may be of any size.
    regions : int, optional
        How many textures to find, from 2 to 32. One texture may lie in several places.
    scribbles : path, array, bytes or binary file object, optional
        An image of the same size, with strokes in one colour or value for each class.
    model : TextureClassifier or path, optional
        A fitted model, or its file.
    no_data : float, optional
        The stored value of pixels that take no part; by default the one a GeoTIFF states.
    window : int, optional
        The width in pixels over which texture is pooled, rounded to 8, 16, 32, 64 or 128, or that
        of the windows which `model` classifies. By default it is chosen from the image.
    memory : int
        Megabytes for the tiles in progress.
    seed : int
        The same seed gives the same map, for any `memory` and `n_jobs`.
    n_jobs : int, optional
        How many cores to use; by default all.
    progress : bool, optional
        Whether to show progress bars; by default not.

    Returns
    -------
    Segmentation
        Its `labels` and `confidence` have the shape (rows, columns).

    Examples
    --------
    >>> stripes, noise = np.indices((64, 80))[1] % 4 / 3, np.random.default_rng(0).random((64, 48))
    >>> labels = segment(np.hstack([stripes, noise]), regions=2).labels
    >>> labels.shape, int(labels[32, 10]), int(labels[32, 120])
    ((64, 128), 1, 2)
    """
    if sum(way is not None for way in (regions, scribbles, model)) != 1:
        raise ParameterError("give exactly one of regions, scribbles and model")
    regions = conform("regions", regions, _Regions | None)
    window = conform("window", window, _Width | None)
    no_data = conform("no_data", no_data, float | None)
    memory, seed = conform("memory", memory, Count), conform("seed", seed, Seed)
    width = POOL_WIDTHS[np.abs(np.log(POOL_WIDTHS) - np.log(window)).argmin()] if window else None
    classifier = None if model is None else _classifier(model)

    with run_with(n_jobs, progress):
        reader = PictureReader(image, no_data, in_tiles=True)
        geometry = Geometry.of(reader.source)
        if classifier is not None:
            with run_with(device=classifier.device):
                found = ModelSeeds(reader, classifier, window)
            mapper = Mapper(reader, found, None, seed)
            names = dict(enumerate(map(str, classifier.classes_), 1))
            values, window = found.values, found.side
        elif scribbles is not None:
            strokes = Scribbles(scribbles, reader.shape)
            mapper = Mapper(reader, strokes, width, seed)
            names = dict(zip(strokes.values, strokes.names, strict=True))
            values, window = strokes.values, mapper.pool_width
        else:
            assert regions is not None
            mapper = Mapper(reader, regions, width, seed)
            values, window = list(range(1, regions + 1)), mapper.pool_width
            names = {value: f"region {value}" for value in values}
        labels, confidence, counts = _label_tiles(
            reader, mapper, values, memory, scribbles is not None
        )

    if regions is not None and (present := np.count_nonzero(counts)) < regions:
        warnings.warn(f"only {present} of the {regions} regions were found", stacklevel=2)
    areas = dict.fromkeys(names, 0) | dict(zip(values, counts.tolist(), strict=True))
    return Segmentation(
        names, areas, window, labels, confidence, reader, geometry, mapper.black_and_white
    )


def _classifier(model: object) -> TextureClassifier:
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    if not isinstance(model, TextureClassifier):
        raise ParameterError(f"model must be a TextureClassifier or a path, not {model!r}")
    return model


def _label_tiles(
    reader: PictureReader, mapper: Mapper, values: list[int], memory: int, keep_seeds: bool
) -> tuple[Store, Store, Int64]:
    """Label every tile. Return the label image, the confidence, and each class's area."""
    lookup = np.array([0, *values], np.min_scalar_type(max(values)))
    is_small = np.prod(reader.shape) * (lookup.itemsize + 1) <= memory * 1e6 / 20
    labels, confidence = (
        np.zeros(reader.shape, dtype) if is_small else DiskArray.temporary(reader.shape, dtype)
        for dtype in (lookup.dtype, np.uint8)
    )

    def label(tile: Window) -> Int64:
        classes, confidence[tile] = mapper.label(tile, keep_seeds)
        labels[tile] = lookup[classes]
        return np.bincount(classes.ravel(), minlength=len(lookup))[1:]

    tiles, threads = plan_tiles(reader.shape, mapper.labeller, memory)
    with run_with(threads):
        return labels, confidence, np.sum(list(parallel_stream(label, tiles, "Labelling")), axis=0)
