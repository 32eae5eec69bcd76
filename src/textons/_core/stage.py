"""The base of everything that has parameters, learns arrays and is saved in a model file."""

import dataclasses
import reprlib
from collections.abc import Callable
from functools import cache, cached_property, partial
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from textons._core.errors import ParameterError

# A file names its stages by these keys and never causes an import.
STAGES: dict[str, type["Stage"]] = {}


def fitted(shape: str | None = None, *, init: Literal[False] = False) -> Any:
    """Declare an attribute that `fit` sets and a model file stores.

    `shape` names an array's axes, as in "textons dims". Within one stage, axes of the same name
    must be equally long, and a number fixes a length.
    """
    return dataclasses.field(init=init, metadata={"shape": shape})


def unstored(default: Any) -> Any:
    """Declare a parameter that says how to run, not what to learn, and stays out of the file."""
    return dataclasses.field(default=default, metadata={"stored": False})


@dataclass_transform(eq_default=False, field_specifiers=(fitted, dataclasses.field))
class Stage(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator written as a dataclass.

    Annotated attributes are its parameters, and those declared with `fitted` its learned state.
    The annotations are enforced when it is fitted or loaded. Values derived from either belong
    in a `functools.cached_property`, which is dropped whenever an attribute changes.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(cls, eq=False, repr=False)
        STAGES[cls.stored_name()] = cls

    def __setattr__(self, name: str, value: object) -> None:
        for key in list(vars(self)):
            if isinstance(getattr(type(self), key, None), cached_property):
                self.__dict__.pop(key, None)
        super().__setattr__(name, value)

    @classmethod
    def stored_name(cls) -> str:
        """The class's name in a model file. Ours leave out the module, so that they can move."""
        ours = cls.__module__.startswith("textons.")
        return cls.__name__ if ours else f"{cls.__module__}.{cls.__qualname__}"

    @classmethod
    def declared_fields(cls) -> tuple[dataclasses.Field[Any], ...]:
        """Parameters, whose `init` is true, and fitted attributes."""
        return dataclasses.fields(cls)

    def fresh(self) -> Self:
        """An unfitted copy."""
        copy: Self = clone(self)
        return copy

    def check_parameters(self) -> None:
        """Raise `ParameterError` for a parameter outside its annotation, here or nested."""
        for field in self.declared_fields():
            if field.init:
                conform(field.name, getattr(self, field.name), hints(type(self))[field.name])

    def check_state(self) -> None:
        """Raise `ValueError` if loaded attributes disagree in a way that shapes do not show."""


#: The annotations of a class or function, with their ranges.
hints: Callable[[Any], dict[str, Any]] = cache(partial(get_type_hints, include_extras=True))


def conform(name: str, value: Any, hint: Any, *, parse: bool = False) -> Any:
    """Return `value` as the annotated type, or raise `ParameterError`. `parse` accepts text."""
    origin, arguments = get_origin(hint), get_args(hint)
    if wanted := _scalar_type(hint):
        if isinstance(value, np.ndarray) and value.dtype == wanted:
            return value
    elif isinstance(hint, type) and issubclass(hint, Stage):
        if isinstance(value, hint):
            value.check_parameters()
            return value
    elif not _holds_objects(hint):
        try:
            plain = msgspec.to_builtins(value, enc_hook=lambda number: number.tolist())
            return msgspec.convert(plain, hint, strict=not parse)
        except (msgspec.ValidationError, AttributeError) as error:
            raise ParameterError(f"{name} cannot be {reprlib.repr(value)}: {error}") from None
    elif origin in (Union, UnionType):
        is_object = isinstance(value, Stage | np.ndarray)
        if value is None and NoneType in arguments:
            return None
        for option in arguments:
            if option is not NoneType and _holds_objects(option) == is_object:
                return conform(name, value, option, parse=parse)
    elif origin is dict:
        if isinstance(value, dict):
            return {key: conform(name, item, arguments[1]) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        items = [conform(name, item, arguments[0]) for item in value]
        return tuple(items) if origin is tuple else items
    raise ParameterError(f"{name} cannot be a {type(value).__name__}")


def _scalar_type(hint: Any) -> Any:
    """What an array annotation holds, or None for any other annotation."""
    # Before NumPy 2.5, NDArray[T] expands to ndarray[shape, dtype[T]].
    if get_origin(hint) is np.ndarray:
        return get_args(get_args(hint)[1])[0]
    return get_args(hint)[0] if get_origin(hint) is NDArray else None


def _holds_objects(hint: Any) -> bool:
    """Whether an annotation mentions arrays or stages, which msgspec does not know."""
    if _scalar_type(hint) or (isinstance(hint, type) and issubclass(hint, Stage)):
        return True
    return any(map(_holds_objects, get_args(hint)))
