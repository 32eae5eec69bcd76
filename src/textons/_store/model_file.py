"""The container of a saved model: arrays in a safetensors file, with JSON in its metadata."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from textons._core.errors import ModelFileError, OutputError
from textons._core.types import PathLike
from textons._io.outputs.kinds import OutputKind
from textons._io.outputs.writing import atomic_write
from textons._store.gallery_file import is_gallery

FORMAT_VERSION = 2
MAX_BYTES = 8 * 2**30

Arrays = dict[str, NDArray[Any]]


class Header(msgspec.Struct):
    """`version` is the format's. `library` is the release that saved it, or empty in format 1."""

    version: int
    library: str = ""
    sha256: str = ""
    content: msgspec.Raw = msgspec.Raw()

    @property
    def tree(self) -> Any:
        """The content, decoded."""
        return msgspec.json.decode(self.content)


def write_model_file(
    path: PathLike, content: Any, arrays: Arrays, kind: OutputKind, *, private: bool = False
) -> None:
    """Write JSON `content` and its arrays atomically. Equal input gives equal bytes."""
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES:
        raise OutputError(f"cannot write {path}: a model is limited to {MAX_BYTES >> 30} GiB")
    text, library = msgspec.Raw(msgspec.json.encode(content)), version("textons")
    header = msgspec.json.encode(
        Header(FORMAT_VERSION, library, _digest(text, library, arrays), text)
    )
    with atomic_write(path, kind, private=private) as temporary:
        try:
            save_file(arrays, temporary, {"textons": header.decode()})
        except SafetensorError as error:
            raise OutputError(f"cannot write {path}: {error}") from None


def read_header(path: PathLike) -> Header:
    """What a file says of itself, before its checksum is tested. Raises `ModelFileError`."""
    with _opened(path) as (header, _):
        return header


def read_model_file(path: PathLike) -> tuple[Header, Arrays]:
    """The header and arrays of a file that is whole. Raises `ModelFileError`."""
    with _opened(path) as (header, stored):
        arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    if header.version < 1 or header.sha256 != _digest(header.content, header.library, arrays):
        raise ModelFileError(f"{path}: damaged or edited; its checksum does not match")
    return header, arrays


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[Header, Any]]:
    file = Path(path)
    if not file.is_file():
        raise ModelFileError(f"{path}: " + ("not a file" if file.exists() else "no such file"))
    if file.stat().st_size > MAX_BYTES + 2**27:
        raise ModelFileError(f"{path}: larger than the limit of {MAX_BYTES >> 30} GiB for a model")
    try:
        with safe_open(file, "np") as stored:
            header = msgspec.json.decode(stored.metadata()["textons"], type=Header)
            if header.version > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path}: saved in format {header.version} by a newer textons, "
                    f"while this one reads up to {FORMAT_VERSION}; upgrade textons"
                )
            yield header, stored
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


def _digest(content: msgspec.Raw, library: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(content)
    digest.update(library.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
