"""The container of a saved model: arrays in a safetensors file, with JSON in its metadata."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from textons._core.errors import ModelFileError, OutputError
from textons._core.types import PathLike
from textons.io.gallery_file import is_gallery, protect_gallery
from textons.io.outputs import atomic_write

FORMAT_VERSION = 1
MAX_BYTES = 8 * 2**30

Arrays = dict[str, NDArray[Any]]


class _Header(msgspec.Struct):
    version: int
    sha256: str = ""
    content: msgspec.Raw = msgspec.Raw()


def write_model_file(path: PathLike, content: Any, arrays: Arrays) -> None:
    """Write JSON `content` and its arrays atomically. Equal input gives equal bytes."""
    protect_gallery(path)
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES:
        raise OutputError(f"cannot write {path}: a model is limited to {MAX_BYTES >> 30} GiB")
    text = msgspec.Raw(msgspec.json.encode(content))
    header = msgspec.json.encode(_Header(FORMAT_VERSION, _digest(text, arrays), text))
    with atomic_write(path) as temporary:
        try:
            save_file(arrays, temporary, {"textons": header.decode()})
        except SafetensorError as error:
            raise OutputError(f"cannot write {path}: {error}") from None


def read_model_file(path: PathLike) -> tuple[Any, Arrays]:
    """The content and arrays of a file that is whole. Raises `ModelFileError`."""
    file = Path(path)
    if not file.is_file():
        raise ModelFileError(f"{path}: " + ("not a file" if file.exists() else "no such file"))
    if file.stat().st_size > MAX_BYTES + 2**27:
        raise ModelFileError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB for a model")
    try:
        with safe_open(file, "np") as stored:
            header = msgspec.json.decode(stored.metadata()["textons"], type=_Header)
            if header.version > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path}: saved in format {header.version} by a newer textons, "
                    f"while this one reads up to {FORMAT_VERSION}; upgrade textons"
                )
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        if header.version < 1 or header.sha256 != _digest(header.content, arrays):
            raise ModelFileError(f"{path}: damaged or edited; its checksum does not match")
        return msgspec.json.decode(header.content), arrays
    except OSError as error:
        raise ModelFileError(f"{path}: cannot be read ({error})") from None
    except (
        SafetensorError,
        msgspec.DecodeError,
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
    ):
        if is_gallery(path):
            raise ModelFileError(f"{path}: a gallery, not a model or a matcher") from None
        raise ModelFileError(f"{path}: damaged, or not a file that textons saved") from None


def _digest(content: msgspec.Raw, arrays: Arrays) -> str:
    digest = hashlib.sha256(content)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
