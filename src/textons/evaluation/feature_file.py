"""Features that wait in a temporary file until they are needed."""

import tempfile
from collections.abc import Hashable
from contextlib import AbstractContextManager, suppress
from threading import Lock

import numpy as np

from textons._core.blocks import Features
from textons._core.errors import OutputError

_BYTES_IN_MEMORY = 2**26


class FeatureFile(AbstractContextManager["FeatureFile"]):
    """Features by key. The file has no name, so it is gone however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._places: dict[Hashable, tuple[int, list[tuple[int, ...]]]] = {}
        self._lock = Lock()

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()

    def __setitem__(self, key: Hashable, features: Features) -> None:
        try:
            with self._lock:
                self._places[key] = self._file.seek(0, 2), [rows.shape for rows in features]
                for rows in features:
                    self._file.write(np.ascontiguousarray(rows, np.float32).data)
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"cannot write a temporary file: {error.strerror}; set TMPDIR to another folder"
            ) from error

    def __getitem__(self, key: Hashable) -> Features:
        start, shapes = self._places[key]
        features = [np.empty(shape, np.float32) for shape in shapes]
        with self._lock:
            self._file.seek(start)
            for rows in features:
                self._file.readinto(rows.data)
        return features
