"""Features to CSV or NPZ, written as they are computed."""

import csv
import io
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textons._core.errors import DataError, ImageError, ParameterError
from textons._core.parallel import running, spread, stream
from textons._core.types import Float32, PathLike
from textons.features import Extractor
from textons.io.datasets import Dataset
from textons.io.outputs import atomic_write, spreadsheet_text
from textons.io.picture import Picture, open_picture
from textons.io.regions import Regions, holds_regions


class Exported(NamedTuple):
    """How many rows and feature columns were written, and the errors that some rows hold."""

    rows: int
    columns: int
    by_region: bool
    errors: list[str]


class _Row(NamedTuple):
    path: str
    region: int | None
    values: bytes | None
    error: str = ""


def export_features(
    extractor: Extractor, images: Dataset, output: PathLike, *, regions: bool | None = None
) -> Exported:
    """Write a row for each image under a fitted extractor: NPZ if `output` ends so, or else CSV.

    With `regions`, masks are label images and each region gets a row. By default that is so if
    any mask looks like one. An image or region that fails gets its error, and the rest go on.
    """
    if regions and None in images.masks:
        raise DataError(
            f"{images.paths[images.masks.index(None)]} has no mask to take regions from"
        )
    suffix = Path(output).suffix.lower()
    if suffix not in (".csv", ".npz", ""):
        raise ParameterError(f"{output} must end in .csv or .npz")
    encode, write = (_as_binary, _write_npz) if suffix == ".npz" else (_as_text, _write_csv)
    names, sources = extractor.column_names(), images.images
    errors: list[str] = []

    def row(path: str, region: int | None, picture: Callable[[], Picture]) -> _Row:
        try:
            return _Row(path, region, encode(extractor.vector(picture())))
        except ImageError as error:
            return _Row(path, region, None, str(error))

    def image_rows(index: int) -> list[_Row]:
        path, mask = images.paths[index], images.masks[index]
        if not by_region or mask is None:
            return [row(path, None, partial(open_picture, sources[index]))]
        try:
            parts = Regions(open_picture(path), mask)
        except ImageError as error:
            return [_Row(path, None, None, str(error))]
        return spread(lambda n: row(path, n, partial(parts.picture, n)), parts.numbers)

    def all_rows() -> Iterator[_Row]:
        # Rows arrive encoded, so that writing keeps up with any number of threads.
        for rows in stream(image_rows, range(len(images)), "Describing images"):
            errors.extend(row.error for row in rows if row.error)
            yield from rows

    with running(), atomic_write(output) as temporary:
        masks = list(dict.fromkeys(filter(None, images.masks)))
        by_region = any(spread(holds_regions, masks)) if regions is None else regions
        count = write(temporary, names, all_rows(), by_region)
    return Exported(count, len(names), by_region, errors)


def _as_text(values: Float32) -> bytes:
    # Nine digits restore any float32 exactly.
    return (b"%.9g," * len(values)) % tuple(values.tolist())


def _as_binary(values: Float32) -> bytes:
    return values.astype("<f4").tobytes()


def _write_csv(path: Path, names: list[str], rows: Iterable[_Row], by_region: bool) -> int:
    count = 0
    with path.open("wb") as file:
        file.write(_cells(["path", *["region"] * by_region, *names, "error"]) + b"\n")
        for row in rows:
            region = "" if row.region is None else str(row.region)
            file.write(_cells([row.path, *[region] * by_region]) + b",")
            file.write((row.values or b"," * len(names)) + _cells([row.error]) + b"\n")
            count += 1
    return count


def _cells(texts: Sequence[str]) -> bytes:
    line = io.StringIO()
    # The extra cell keeps a lone empty one from being quoted.
    csv.writer(line).writerow([*map(spreadsheet_text, texts), ""])
    return line.getvalue().removesuffix(",\r\n").encode(errors="surrogateescape")


def _write_npz(path: Path, names: list[str], rows: Iterable[_Row], by_region: bool) -> int:
    missing = _as_binary(np.full(len(names), np.nan, np.float32))
    written = []
    # The matrix's header states its height, which is known only at the end.
    with tempfile.TemporaryFile(dir=path.parent) as matrix:
        for row in rows:
            matrix.write(row.values or missing)
            written.append(row._replace(values=None))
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
