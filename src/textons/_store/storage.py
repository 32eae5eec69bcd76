"""Stages to and from a model file, by their declared parameters and fitted attributes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from textons._core.errors import ModelFileError, OutputError
from textons._core.stage import STAGES, Stage, conform, hints
from textons._core.types import PathLike
from textons._io.outputs.kinds import OutputKind
from textons._store.migrations import migrated
from textons._store.model_file import Arrays, read_header, read_model_file, write_model_file

Kind = TypeVar("Kind", bound=Stage)

_KINDS: dict[str | None, str] = {
    "texture-classifier": "a model",
    "texture-features": "a TextureFeatures",
    "matcher": "a matcher",
}


def save_stage(stage: Stage, path: PathLike, *, private: bool = False) -> None:
    """Write a stage, with those inside it, to one file; if `private`, for its owner alone."""
    arrays: Arrays = {}
    tree = _encode(stage, arrays)
    write_model_file(path, tree, arrays, output_kind(type(stage)), private=private)


def output_kind(kind: type[Stage]) -> OutputKind:
    """The files, of any format, that hold a stage of this kind."""
    name = _KINDS.get(kind.stored_tag, f"a {kind.__name__}")
    return OutputKind(name, lambda path: stored_tag(path) == kind.stored_tag)


def load_stage(path: PathLike, kind: type[Kind]) -> Kind:
    """Read and check a fitted stage of this kind. Raises `ModelFileError`."""
    header, arrays = read_model_file(path)
    with _naming(path):
        tree = migrated(header.tree, header.version)
        if tree["stage"] in _KINDS and tree["stage"] != kind.stored_tag:
            raise ValueError(f"it holds {_KINDS[tree['stage']]}, not {_KINDS[kind.stored_tag]}")
        stage = _decode(tree, arrays)
        if not isinstance(stage, kind):
            raise ValueError(f"it holds a {type(stage).__name__}, not a {kind.__name__}")
        stage.require_state()
    return stage


def stored_tag(path: PathLike) -> str:
    """The tag of the stage that a file holds, found without reading its arrays."""
    header = read_header(path)
    with _naming(path):
        return str(migrated(header.tree, header.version)["stage"])


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ModelFileError(f"{path}: cannot be used: {error}") from None


def _encode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, Stage) and value.stored_tag:
        fields = [
            field
            for field in value.declared_fields()
            if field.metadata.get("stored", True)
            and not (field.metadata.get("fit_only") and value.has_state)
        ]
        stored = {f.name: getattr(value, f.name) for f in fields if hasattr(value, f.name)}
        return {"stage": value.stored_tag, "fields": _encode(stored, arrays)["map"]}
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if isinstance(value, dict):
        return {"map": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise OutputError(f"a {type(value).__name__} cannot be saved in a model file")


def _decode(node: Any, arrays: Arrays) -> Any:
    match node:
        case {"stage": name, "fields": fields}:
            if name not in STAGES:
                raise ValueError(
                    f"the stage {name} is unknown; upgrade textons, or import the code that "
                    "defines it before loading"
                )
            return _restore(STAGES[name], _decode({"map": fields}, arrays))
        case {"array": name}:
            if not arrays[name].size or not np.isfinite(arrays[name]).all():
                raise ValueError("an array is empty, or holds values that are not finite")
            return arrays[name]
        case {"map": items}:
            return {key: _decode(item, arrays) for key, item in items.items()}
        case list():
            return [_decode(item, arrays) for item in node]
    return node


def _restore(kind: type[Stage], stored: dict[str, Any]) -> Stage:
    """A parameter that the file lacks takes its default; fitted attributes are all or none."""
    fields = {field.name: field for field in kind.declared_fields()}
    if unknown := stored.keys() - fields.keys():
        raise ValueError(f"{kind.__name__} has no {min(unknown)}; upgrade textons")
    values = {name: conform(name, value, hints(kind)[name]) for name, value in stored.items()}
    state = {name: value for name, value in values.items() if not fields[name].init}
    absent = {name: None for name in fields if state and fields[name].metadata.get("fit_only")}
    stage = kind(**absent | {name: value for name, value in values.items() if fields[name].init})
    lengths: dict[str, int] = {}
    for name, value in state.items():
        setattr(stage, name, value)
        if (axes := fields[name].metadata["shape"]) and isinstance(value, np.ndarray):
            wanted = [
                int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
                for axis, length in zip(axes.split(), value.shape, strict=False)
            ]
            if value.ndim != len(axes.split()) or list(value.shape) != wanted:
                raise ValueError(f"{kind.__name__}.{name} has the wrong shape {value.shape}")
    if state or all(field.init for field in fields.values()):
        stage.require_state()
        stage.check_state()
    return stage
