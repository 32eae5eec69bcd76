"""Features to CSV or NPZ, without ever holding them all."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np

from textons._core.errors import DataError, ImageError, ParameterError
from textons._core.parallel import parallel_map, run_with
from textons._core.types import Float32, PathLike
from textons._io.datasets.dataset import Dataset
from textons._io.images.picture import ImageSource, Masked, Picture, open_picture
from textons._io.images.regions import Regions, holds_regions
from textons._io.outputs.kinds import FEATURES
from textons._io.outputs.writing import atomic_write, check_replaceable, csv_cell
from textons._run.journal import Results, Resume, journaled
from textons._run.runner import attempt, map_batches, skipping_errors, until_error
from textons.classification.describing import vectors
from textons.classification.value_range import ValueRange, require_range
from textons.features import Extractor

#: An image's encoded values or error for each region, or under None for the whole.
_Parts: TypeAlias = dict[int | None, bytes | ImageError]


class Exported(NamedTuple):
    """How many rows and feature columns were written, and the errors that some rows hold."""

    rows: int
    columns: int
    by_region: bool
    errors: list[str]


class _Row(NamedTuple):
    path: str
    region: int | None
    values: bytes = b""
    error: str = ""


def export_features(
    extractor: Extractor,
    images: Dataset,
    output: PathLike,
    *,
    regions: bool | None = None,
    resume: Resume | None = None,
    value_range: ValueRange | None = None,
) -> Exported:
    """Write a row for each image under a fitted extractor: NPZ if `output` ends so, or else CSV.

    With `regions`, masks are label images and each region gets a row. By default that is so if
    any mask looks like one. An image or region that fails gets its error, and the rest go on.
    `resume` identifies the extractor, and lets an interrupted export go on where it stopped.
    `value_range` is that of the images which it was fitted on.
    """
    if regions and None in images.masks:
        raise DataError(
            f"{images.paths[images.masks.index(None)]} has no mask to take regions from"
        )
    suffix = Path(output).suffix.lower()
    if suffix not in (".csv", ".npz", ""):
        raise ParameterError(f"{output} must end in .csv or .npz")
    check_replaceable(output, FEATURES)
    encode, write = (_as_binary, _write_npz) if suffix == ".npz" else (_as_text, _write_csv)
    names, sources = extractor.column_names(), images.images
    errors: list[str] = []

    def compute(chosen: Sequence[int]) -> Results:
        maker = _Rows(extractor, value_range, encode)
        work, read = (maker.by_region, _read_labelled) if by_region else (maker.by_image, None)
        return map(
            _packed, map_batches(work, [sources[i] for i in chosen], "Describing images", read=read)
        )

    def rows(results: Results) -> Iterator[_Row]:
        for row in chain.from_iterable(map(_unpacked, images.paths, results)):
            errors.extend([row.error] * bool(row.error))
            yield row

    with run_with():
        masks = list(dict.fromkeys(filter(None, images.masks)))
        by_region = any(parallel_map(holds_regions, masks)) if regions is None else regions
        resume = resume and resume._replace(job=(resume.job, by_region, suffix))
        with (
            journaled(output, resume, images, compute) as results,
            atomic_write(output, FEATURES) as file,
        ):
            count = write(file, names, rows(results), by_region)
    return Exported(count, len(names), by_region, errors)


@dataclass(frozen=True, eq=False)
class _Labelled(Picture):
    """A whole picture, with the path of its label image."""

    labels: Any = None


def _read_labelled(image: ImageSource) -> Picture:
    if not isinstance(image, Masked):
        return open_picture(image)
    whole = open_picture(image.image)
    return _Labelled(whole.pixels, whole.mask, whole.name, whole.storage, image.mask)


@dataclass(frozen=True)
class _Rows:
    """Makes rows where the features are computed, so that writing keeps up with a cluster."""

    extractor: Extractor
    value_range: ValueRange | None
    encode: Callable[[Float32], bytes]

    def by_image(self, pictures: list[Picture], _: list[int]) -> list[_Parts | ImageError]:
        return skipping_errors(lambda rows: [{None: row} for row in rows], self._rows(pictures))

    def by_region(self, pictures: list[Picture], _: list[int]) -> list[_Parts | ImageError]:
        return [attempt(self._regions, picture) for picture in pictures]

    def _regions(self, picture: Picture) -> _Parts:
        if not isinstance(picture, _Labelled):
            return {None: next(until_error(self._rows([picture])))}
        require_range(self.value_range, self.extractor, picture)
        regions = Regions(picture, picture.labels)
        rows = map_batches(lambda few, _: self._rows(few), regions.numbers, read=regions.picture)
        return dict(zip(regions.numbers, rows, strict=True))

    def _rows(self, pictures: list[Picture]) -> list[bytes | ImageError]:
        found = vectors(self.extractor, self.value_range, pictures)
        return skipping_errors(partial(map, self.encode), found)


def _packed(parts: _Parts | ImageError) -> bytes | ImageError:
    if isinstance(parts, ImageError):
        return parts
    return msgspec.msgpack.encode(
        [
            (region, part, b"") if isinstance(part, bytes) else (region, b"", _utf8(str(part)))
            for region, part in parts.items()
        ]
    )


def _unpacked(path: str, packed: bytes | ImageError) -> list[_Row]:
    if isinstance(packed, ImageError):
        return [_Row(path, None, error=str(packed))]
    return [
        _Row(path, region, values, error.decode(errors="surrogateescape"))
        for region, values, error in msgspec.msgpack.decode(packed)
    ]


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _as_text(values: Float32) -> bytes:
    # Nine digits restore any float32 exactly.
    return (b"%.9g," * len(values)) % tuple(values.tolist())


def _as_binary(values: Float32) -> bytes:
    return values.astype("<f4").tobytes()


def _write_csv(path: Path, names: list[str], rows: Iterable[_Row], by_region: bool) -> int:
    count = 0
    with path.open("wb") as file:
        header = ["path", *["region"] * by_region, *names, "error"]
        file.write(_utf8(",".join(map(csv_cell, header)) + "\n"))
        for row in rows:
            region = f"{'' if row.region is None else row.region}," * by_region
            file.write(_utf8(f"{csv_cell(row.path)},{region}"))
            file.write(row.values or b"," * len(names))
            file.write(_utf8(f"{csv_cell(row.error)}\n"))
            count += 1
    return count


def _write_npz(path: Path, names: list[str], rows: Iterable[_Row], by_region: bool) -> int:
    missing = _as_binary(np.full(len(names), np.nan, np.float32))
    written = []
    # The matrix's header states its height, which is known only at the end.
    with tempfile.TemporaryFile(dir=path.parent) as matrix:
        for row in rows:
            matrix.write(row.values or missing)
            written.append(row._replace(values=b""))
        arrays: dict[str, Sequence[str | int]] = {
            "names": names,
            "paths": [row.path for row in written],
            "errors": [row.error for row in written],
        }
        if by_region:
            arrays["regions"] = [row.region or 0 for row in written]
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(written), len(names))}
        matrix.seek(0)
        with zipfile.ZipFile(path, "w") as archive:
            with archive.open("features.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                shutil.copyfileobj(matrix, member)
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values)
    return len(written)
