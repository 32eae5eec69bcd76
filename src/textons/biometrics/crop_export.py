"""Regions as image files, to look at or to use with the other commands."""

import csv
from pathlib import Path

from textons._core.errors import ImageError, OutputError
from textons._core.stage import conform
from textons._core.types import PathLike
from textons._io.datasets.dataset import Dataset, find_images
from textons._io.images.display import deep_png
from textons._io.outputs.kinds import NEW_FILE
from textons._io.outputs.writing import atomic_write, spreadsheet_text
from textons._run.runner import map_items
from textons.biometrics.crops import RegionName, cut_region


def save_crops(
    data: Dataset | PathLike, folder: PathLike, region: RegionName = "hand"
) -> list[ImageError]:
    """Write each image's region to a new or empty folder, and return the errors of those refused.

    `data` is an image, a folder, a manifest or a `Dataset`. The crops are 16-bit grey PNG files.
    `manifest.csv` lists them with the columns of `data`. The subfolders of a folder become its
    `subject` column.
    """
    conform("region", region, RegionName)
    found = data if isinstance(data, Dataset) else find_images(data)
    columns = {name: cells for name, cells in found.columns.items() if name not in ("path", "mask")}
    if not isinstance(data, Dataset) and Path(data).is_dir():
        places = [path.partition("/") for path in found.columns["path"]]
        if all(rest for _, _, rest in places):
            columns["subject"] = [top for top, _, _ in places]
    root, images = Path(folder), found.images
    try:
        root.mkdir(0o700, exist_ok=True)
        occupied = any(root.iterdir())
    except OSError as error:
        raise OutputError(f"cannot write {root}: {error.strerror}") from None
    if occupied:
        raise OutputError(f"cannot write {root}: the folder is not empty")

    def save(row: int) -> str:
        crop = cut_region(images[row], region)
        name = f"{row + 1:05}-{Path(found.paths[row]).stem}.png"
        with atomic_write(root / name, NEW_FILE) as temporary:
            temporary.write_bytes(deep_png(crop.pixels, crop.mask))
        return name

    results = list(map_items(save, range(len(images)), "Cropping"))
    rows = [row for row in zip(results, *columns.values(), strict=True) if isinstance(row[0], str)]
    # With no crop the folder stays empty, so that another try can use it.
    if rows:
        with (
            atomic_write(root / "manifest.csv", NEW_FILE) as temporary,
            temporary.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            for row in [("path", *columns), *rows]:
                csv.writer(file).writerow(spreadsheet_text(str(cell)) for cell in row)
    return [result for result in results if isinstance(result, ImageError)]
