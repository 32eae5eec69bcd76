"""Lists of images with their labels, masks and groups."""

import os
import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import SupportsIndex

from textons._core.errors import DataError, ParameterError
from textons._core.types import PathLike
from textons._io.datasets.folders import list_images, list_subfolders, reading_files
from textons._io.datasets.manifests import (
    MANIFEST_SUFFIXES,
    Manifest,
    column_key,
    find_column,
    read_manifest,
)
from textons._io.datasets.mask_files import masks_among
from textons._io.datasets.mask_folder import MaskFolder
from textons._io.datasets.split_folders import find_split
from textons._io.images.formats import IMAGE_SUFFIXES
from textons._io.images.picture import ImageSource, Masked
from textons._io.messages import listing

_FOLDER_LABELS = ("label", "subject")


@dataclass(frozen=True, repr=False)
class Dataset:
    """Images with their labels, as parallel lists. `load_dataset` makes one.

    Attributes
    ----------
    paths, labels : list of str
        Each image's file and class.
    masks : list of str or None
        Each image's mask file, or None.
    columns : dict of lists of str
        A manifest's text, by lower-case column name.
    groups : list of str, optional
        Each image's specimen or person, if they were asked for.
    test : Dataset, optional
        The images of `test/`, if these are those of the `train/` beside it.

    Examples
    --------
    >>> data = Dataset(["1.jpg", "2.jpg"], ["oak", "elm"], [None, "2_mask.png"])
    >>> data
    Dataset(2 images, 2 classes)
    >>> data.subset([1]).images
    [Masked(image='2.jpg', mask='2_mask.png')]
    """

    paths: list[str]
    labels: list[str]
    masks: list[str | None]
    columns: dict[str, list[str]] = field(default_factory=dict)
    groups: list[str] | None = None
    test: "Dataset | None" = None

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"Dataset({len(self)} images, {len(set(self.labels) - {''})} classes)"

    @property
    def images(self) -> list[ImageSource]:
        """What to pass to `fit` or `predict`: each path, with its mask if it has one."""
        pairs = zip(self.paths, self.masks, strict=True)
        return [path if mask is None else Masked(path, mask) for path, mask in pairs]

    def column(self, name: str) -> list[str]:
        """A column, by its name in any case. Raises `DataError`, listing the columns."""
        return find_column(self.columns, name, "the data")

    def subset(self, indices: Iterable[SupportsIndex]) -> "Dataset":
        """The rows at `indices`, in that order."""
        rows = list(indices)
        return Dataset(
            [self.paths[row] for row in rows],
            [self.labels[row] for row in rows],
            [self.masks[row] for row in rows],
            {name: [values[row] for row in rows] for name, values in self.columns.items()},
            None if self.groups is None else [self.groups[row] for row in rows],
        )


def load_dataset(
    source: PathLike,
    *,
    label: str = "label",
    masks: PathLike | None = None,
    group_by: str | None = None,
    group_pattern: str | None = None,
) -> Dataset:
    """List the labelled images of a folder with one subfolder per class, or of a CSV manifest.

    Of a folder that holds `train/` and `test/`, it lists the former, with the latter as its `test`.

    Parameters
    ----------
    source : path
        The folder or the manifest.
    label : str
        The manifest column that holds the labels.
    masks : path, optional
        A folder with a mask for every image, matched by relative path and stem. It takes the
        place of a manifest's `mask` column.
    group_by : str, optional
        The manifest column that names each image's specimen or person.
    group_pattern : str, optional
        A regular expression that finds the same in each relative path, or else in each file
        name. The group is what its parentheses capture, or the whole match if it has none.

    Returns
    -------
    Dataset
        One row for each image. The images are not read until they are used.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     manifest = Path(folder, "trees.csv")
    ...     _ = manifest.write_text("path,label\\ns1_a.jpg,oak\\ns2_a.jpg,elm")
    ...     data = load_dataset(manifest, group_pattern="(s[0-9]+)_")
    >>> data.labels, data.groups
    (['oak', 'elm'], ['s1', 's2'])
    """
    if group_by is not None and group_pattern is not None:
        raise ParameterError("group by a column or by a pattern, not both")
    path = Path(source)
    with reading_files():
        mask_folder = None if masks is None else MaskFolder(Path(masks))
        if path.is_dir():
            if group_by is not None:
                raise DataError(
                    f"{path} is a folder, so it has no column {group_by!r} to group by; "
                    "use a manifest, or a group pattern that finds the group in each path"
                )
            train, test = find_split(path, mask_folder.root if mask_folder else None)
            data = _from_class_folders(train, column_key(label), mask_folder)
            if test is not None:
                held_out = _from_class_folders(test, column_key(label), mask_folder, is_test=True)
                data = replace(data, test=held_out or None)
        elif path.exists() and path.suffix.lower() not in IMAGE_SUFFIXES:
            manifest = read_manifest(path)
            data = replace(
                _from_manifest(manifest, mask_folder),
                labels=manifest.filled(label),
                groups=None if group_by is None else manifest.filled(group_by),
            )
        else:
            kind = "subject" if column_key(label) == "subject" else "class"
            problem = "is a single image" if path.exists() else "does not exist"
            raise DataError(
                f"{path} {problem}; give a folder with one subfolder per {kind}, or a CSV manifest"
            )
        if mask_folder is not None:
            _require_masks(data)
    _warn_of_similar_labels(data.labels)
    return data if group_pattern is None else _grouped(data, group_pattern)


def find_images(
    sources: PathLike | Iterable[PathLike], *, masks: PathLike | None = None
) -> Dataset:
    """List the images in any mix of files, folders and manifests, in order and without labels.

    A missing image or mask stays in the list, so that opening it fails for that row alone.

    Parameters
    ----------
    sources : path or iterable of paths
        Image files, folders to search at any depth, and `.csv` or `.tsv` manifests.
    masks : path, optional
        A folder with a mask for every image, as in `load_dataset`.

    Returns
    -------
    Dataset
        One row for each image, with an empty label.

    Examples
    --------
    >>> find_images(["oak.jpg", "elm.png"]).paths
    ['oak.jpg', 'elm.png']
    """
    named = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not named:
        raise DataError("no images were given")
    with reading_files():
        mask_folder = None if masks is None else MaskFolder(Path(masks))
        parts = [_from_source(source, mask_folder) for source in named]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return Dataset(
        [path for part in parts for path in part.paths],
        [label for part in parts for label in part.labels],
        [mask for part in parts for mask in part.masks],
        {
            name: [cell for part in parts for cell in part.columns.get(name, [""] * len(part))]
            for name in names
        },
    )


def _from_source(source: PathLike, masks: MaskFolder | None) -> Dataset:
    path, typed = Path(source), os.fspath(source)
    if typed and path.is_dir():
        return _from_folder(path, _photos(path, _require_images(path, masks), masks), masks)
    if path.suffix.lower() in MANIFEST_SUFFIXES:
        return _from_manifest(read_manifest(path), masks)
    return Dataset([typed], [""], [masks.find(path) if masks else None], {"path": [typed]})


def _from_manifest(manifest: Manifest, masks: MaskFolder | None) -> Dataset:
    paths = [manifest.locate(cell) for cell in manifest.filled("path")]
    found: list[str | None]
    if masks:
        found = [masks.find(Path(path)) for path in paths]
    else:
        cells = manifest.columns.get("mask", [""] * len(paths))
        found = [manifest.locate(cell) if cell else None for cell in cells]
    return Dataset(paths, [""] * len(paths), found, manifest.columns)


def _from_folder(root: Path, images: list[Path], masks: MaskFolder | None) -> Dataset:
    return Dataset(
        [str(root / image) for image in images],
        [""] * len(images),
        [masks.find(root / image, image) if masks else None for image in images],
        {"path": [image.as_posix() for image in images]},
    )


def _from_class_folders(
    root: Path, label: str, masks: MaskFolder | None, is_test: bool = False
) -> Dataset:
    """List a folder with a subfolder for each class. In a test folder, those may be empty."""
    if label not in _FOLDER_LABELS:
        raise DataError(
            f"{root} is a folder, so it has no column {label!r}: its subfolders are the labels. "
            "To label by a column, give a CSV manifest"
        )
    kind, skip = "subject" if label == "subject" else "class", masks.root if masks else None
    listed = list_images(root, skip=skip) if is_test else _require_images(root, masks)
    found = _photos(root, listed, masks)
    images = [image for image in found if len(image.parts) > 1]
    if not images and not is_test:
        raise DataError(f"{root} has no subfolders with images; make one subfolder per {kind}")
    filled = {image.parts[0] for image in listed}
    classes = list_subfolders(root, skip=skip)
    if not is_test and (empty := [name for name in classes if name not in filled]):
        raise DataError(
            f"these {kind} folders in {root} have no images; add some or remove the folder:"
            + listing(empty)
        )
    if loose := [str(image) for image in found if len(image.parts) == 1]:
        warnings.warn(
            f"these images in {root} are in no {kind} folder and are left out:{listing(loose)}",
            stacklevel=3,
        )
    labels = [_folder_label(image.parts[0]) for image in images]
    data = _from_folder(root, images, masks)
    return replace(data, labels=labels, columns=data.columns | {label: labels})


def _folder_label(name: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise DataError(f"the folder name {name!a} is not valid UTF-8; rename it") from None
    # macOS spells accents differently from the manifests typed on it.
    return unicodedata.normalize("NFC", name)


def _photos(root: Path, images: list[Path], masks: MaskFolder | None) -> list[Path]:
    """The images, without the masks that lie among them."""
    found = masks_among(root, images)
    if found and (
        masks is None or masks.root.resolve() not in (real := root.resolve(), real.parent)
    ):
        warnings.warn(
            f"left out {len(found)} mask{'s' * (len(found) > 1)} among the images of {root}, such "
            f"as {next(iter(found))}; to apply them, give --masks {root}",
            stacklevel=4,
        )
    return [image for image in images if image not in found]


def _require_images(root: Path, masks: MaskFolder | None) -> list[Path]:
    images = list_images(root, skip=masks.root if masks else None)
    if not images:
        raise DataError(f"there are no images in {root} or its subfolders")
    return images


def _require_masks(data: Dataset) -> None:
    missing = [
        f"{path} (looked for {Path(mask).with_suffix('.*')})"
        for path, mask in zip(data.paths, data.masks, strict=True)
        if mask is not None and not Path(mask).exists()
    ]
    if missing:
        raise DataError(f"no mask for {len(missing)} of {len(data)} images:{listing(missing)}")


def _warn_of_similar_labels(labels: list[str]) -> None:
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        spellings.setdefault(label.casefold(), []).append(repr(label))
    if similar := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        warnings.warn(
            f"these labels differ only in case and count as separate classes:{listing(similar)}",
            stacklevel=3,
        )


def _grouped(data: Dataset, pattern: str) -> Dataset:
    groups = _match_groups(data.columns["path"], pattern)
    try:
        return replace(data, groups=groups, test=data.test and _grouped(data.test, pattern))
    except DataError as error:
        raise DataError(f"in the folder of test images, {error}") from None


def _match_groups(paths: list[str], pattern: str) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise ParameterError(f"the group pattern '{pattern}' is not valid: {error}") from None

    def group(text: str) -> str:
        match = expression.search(text)
        return "/".join(filter(None, match.groups() or [match[0]])) if match else ""

    in_paths = [group(path) for path in paths]
    in_names = [group(path.rpartition("/")[2]) for path in paths]
    groups = min(in_paths, in_names, key=lambda found: found.count(""))
    if unmatched := [path for path, found in zip(paths, groups, strict=True) if not found]:
        raise DataError(f"the group pattern '{pattern}' finds nothing in:{listing(unmatched)}")
    return groups
