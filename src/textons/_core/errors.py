"""Errors whose message tells the user the cause. The command prints them without a traceback."""

from textons._core.terminal import escaped


class TextonsError(Exception):
    """Base of every error that textons raises on purpose."""

    def __str__(self) -> str:
        return escaped(super().__str__())


class ImageError(TextonsError, ValueError):
    """An image or its mask cannot be read or used.

    Attributes
    ----------
    cause : str
        What is wrong.
    image : str or None
        The image's path, or "the image" for an array. None if the error concerns several.
    """

    def __init__(self, cause: str, image: str | None = None) -> None:
        super().__init__(cause if image is None else f"{image}: {cause}")
        self.cause, self.image = cause, image

    def bare(self) -> "ImageError":
        """A copy without the traceback, which would keep the image's pixels alive."""
        return ImageError(self.cause, self.image)


class DataError(TextonsError, ValueError):
    """A folder, manifest, set of labels or array of features cannot be used."""


class ParameterError(TextonsError, ValueError):
    """A method, classifier or setting is unknown or out of range."""


class ModelFileError(TextonsError, ValueError):
    """A saved file is missing, damaged, foreign or from a newer format."""


class OutputError(TextonsError, OSError):
    """A file cannot be written."""


class ClusterError(TextonsError, RuntimeError):
    """A Dask cluster cannot be reached, or its workers cannot do the work."""


class MissingExtraError(TextonsError, ImportError):
    """An optional dependency or its pretrained weights are not available."""


def missing_extra(extra: str, needed_by: str) -> MissingExtraError:
    """The error that says how to install an extra."""
    return MissingExtraError(
        f"{needed_by} needs the textons[{extra}] extra: "
        f'in the textons source folder, run pip install ".[{extra}]"'
    )
