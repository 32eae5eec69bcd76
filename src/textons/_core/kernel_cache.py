"""Numba's cache of machine code, made safe against upgrades and damage.

Numba keys a kernel on its own file alone, though the code of every function that it calls is
compiled into it. It also trusts whatever it reads, and its index can name another entry's file
when two processes write at once.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


def _digest_of_sources() -> bytes:
    """Of all that decides a kernel's machine code, besides its signature and the target."""
    package = resources.files("textons")
    sources = [file for file in (package / "_kernels").iterdir() if file.name.endswith(".py")]
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__}".encode())
    for source in [package / "_core" / "jit.py", *sorted(sources, key=lambda file: file.name)]:
        digest.update(source.read_bytes())
    return digest.digest()


# Read on import, so that an upgrade under a running program cannot relabel its old code as new.
_SOURCES = _digest_of_sources()
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A file for each signature and target, with no index. A stale or damaged one is a miss."""

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(self._path(key)) as file:
            file.write(self._checksum(key, content) + content)

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError):
            stored = Path(self._path(key)).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == self._checksum(key, content):
                return pickle.loads(content)
        return None

    def _path(self, key: tuple[Any, ...]) -> str:
        signature_and_target = hashlib.sha256(repr(key[:2]).encode()).digest()
        return str(self._data_path(self._data_name(int.from_bytes(signature_and_target[:6]))))

    def _checksum(self, key: tuple[Any, ...], content: bytes) -> bytes:
        return hashlib.sha256(repr((self._source_stamp, key)).encode() + content).digest()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One function's machine code. Raises `RuntimeError` if no cache folder is writable."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        stamp = _SOURCES, self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # On a full disk, the kernel still runs.
        with suppress(OSError):
            super().save_overload(signature, compiled)
