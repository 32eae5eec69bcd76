"""The forms in which one image or mask is given: a path, an array, bytes or a file object."""

import os
from io import BufferedReader, BytesIO
from typing import IO, Any, TypeAlias

from numpy.typing import NDArray

from textons._core.errors import ImageError
from textons._core.types import PathLike

ImageData: TypeAlias = PathLike | NDArray[Any] | bytes | bytearray | memoryview | IO[bytes]


class _Content(bytes):
    """What a file object held, with its name for error messages."""

    name: object


def is_file(source: object) -> bool:
    """Whether `source` is an image file in any form: a path, bytes or a file object."""
    is_content = isinstance(source, bytes | bytearray | memoryview)
    return isinstance(source, str | os.PathLike) or is_content or _is_file_object(source)


def file_name(source: object) -> str | None:
    """A path as text, or the name of a file object that has one."""
    name = source if isinstance(source, os.PathLike | str) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, os.PathLike | str) else None


def buffered(source: Any) -> Any:
    """Replace a file object by its bytes, which threads can share and can read many times.

    It is read from its start if it can seek, and is left open. Anything else is returned as it is.
    """
    if not _is_file_object(source):
        return source
    try:
        if hasattr(source, "seekable") and source.seekable():
            source.seek(0)
        content = _Content(source.read())
    except (OSError, TypeError, ValueError) as error:
        raise ImageError(
            f"cannot read {file_name(source) or 'a file object'} ({error}); "
            "it must be open for reading in binary mode, 'rb'"
        ) from None
    content.name = file_name(source)
    return content


def open_file(source: object) -> BufferedReader:
    """Open a path or bytes for reading. Raises `ImageError` with the cause."""
    if isinstance(source, bytes | bytearray | memoryview):
        return BufferedReader(BytesIO(source))
    if not isinstance(source, str | os.PathLike):
        raise ImageError(f"expected a path, an array or a file, not a {type(source).__name__}")
    try:
        return open(source, "rb")  # noqa: PTH123
    except FileNotFoundError:
        raise ImageError("no such file") from None
    except (OSError, ValueError) as error:
        raise ImageError(f"cannot be opened ({getattr(error, 'strerror', error)})") from None


def _is_file_object(source: object) -> bool:
    # Some path classes have a `read` method too.
    return callable(getattr(source, "read", None)) and not isinstance(source, str | os.PathLike)
