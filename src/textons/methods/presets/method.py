"""A named recipe."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from textons.classifiers import Classifier
from textons.features import Extractor


@dataclass(frozen=True)
class Method:
    """A function that builds an extractor, and the classifier that suits it.

    The function's annotated keywords are the method's settings, and the first line of its
    docstring is its summary. If `fused`, the nearest and subspace rules judge each block apart.
    """

    name: str
    build: Callable[..., Extractor]
    classifier: Classifier
    fused: bool = False

    @property
    def summary(self) -> str:
        """One line about it."""
        return (inspect.getdoc(self.build) or "").partition("\n")[0]

    @property
    def settings(self) -> dict[str, Any]:
        """Each setting's default."""
        return {name: p.default for name, p in inspect.signature(self.build).parameters.items()}
