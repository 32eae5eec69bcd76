"""The base of everything that has parameters, learns arrays and is saved in a model file."""

import dataclasses
import reprlib
from collections.abc import Callable
from functools import cache, cached_property, partial
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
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

# A file names its stages by these tags and never causes an import.
STAGES: dict[str, type["Stage"]] = {}


def fitted(shape: str | None = None, *, init: Literal[False] = False) -> Any:
    """Declare an attribute of a stage that `fit` sets and a model file stores.

    Parameters
    ----------
    shape : str, optional
        The names of an array's axes, as in "textons dims". Within one stage, axes of the same name
        must be equally long, and a number fixes a length.
    init : False
        Leave it out. It tells type checkers that the attribute is not a parameter.

    Returns
    -------
    dataclasses.Field
        The value to assign in the class's body.

    Examples
    --------
    >>> from textons.descriptors import Descriptor
    >>> class Slopes(Descriptor, tag="example-slopes"):
    ...     gain_: float = fitted()
    >>> Slopes().has_state
    False
    """
    return dataclasses.field(init=init, metadata={"shape": shape})


def unstored(default: Any) -> Any:
    """Declare a parameter that is not saved, since it only affects how the work is run."""
    return dataclasses.field(default=default, metadata={"stored": False})


def fit_only() -> Any:
    """Declare a parameter that only `fit` reads. A fitted stage is saved without it."""
    return dataclasses.field(metadata={"fit_only": True})


@dataclass_transform(eq_default=False, field_specifiers=(fitted, fit_only, dataclasses.field))
class Stage(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator written as a dataclass.

    Annotated attributes are its parameters, and those declared with `fitted` its learned state.
    The annotations are enforced when it is fitted or loaded. Values derived from either belong
    in a `functools.cached_property`, which is dropped whenever an attribute changes.

    A model file names a stage by its tag, as in `class Slopes(Descriptor, tag="slopes")`. A class
    from outside the package that gives none is tagged with its module and name.
    """

    #: None for the package's base classes, which are never saved.
    stored_tag: ClassVar[str | None] = None

    def __init_subclass__(cls, tag: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(cls, eq=False, repr=False)
        if tag is None and not cls.__module__.startswith("textons."):
            tag = _full_name(cls)
        cls.stored_tag = tag
        if tag is not None:
            # A notebook may define the same class again.
            if _full_name(owner := STAGES.get(tag, cls)) != _full_name(cls):
                raise TypeError(f"the tag {tag!r} already belongs to {_full_name(owner)}")
            STAGES[tag] = cls

    def __setattr__(self, name: str, value: object) -> None:
        for key in list(vars(self)):
            if isinstance(getattr(type(self), key, None), cached_property):
                self.__dict__.pop(key, None)
        super().__setattr__(name, value)

    @classmethod
    def declared_fields(cls) -> tuple[dataclasses.Field[Any], ...]:
        """Parameters, whose `init` is true, and fitted attributes."""
        return dataclasses.fields(cls)

    @property
    def has_state(self) -> bool:
        """Whether any fitted attribute is set."""
        return any(hasattr(self, field.name) for field in self.declared_fields() if not field.init)

    def fresh(self) -> Self:
        """An unfitted copy."""
        copy: Self = clone(self)
        return copy

    def check_parameters(self) -> None:
        """Raise `ParameterError` for a parameter outside its annotation, here or nested."""
        for field in self.declared_fields():
            if field.metadata.get("fit_only") and getattr(self, field.name) is None:
                if not self.has_state:
                    raise ParameterError(
                        f"a loaded {type(self).__name__} cannot be fitted again, since its file "
                        "holds only what prediction needs; give its method's name, or build it anew"
                    )
            elif field.init:
                conform(field.name, getattr(self, field.name), hints(type(self))[field.name])

    def require_state(self) -> None:
        """Raise `ValueError` unless every fitted attribute is set, here and in those attributes."""
        for field in self.declared_fields():
            if field.init:
                continue
            if not hasattr(self, field.name):
                raise ValueError(f"{type(self).__name__} has no {field.name}")
            value = getattr(self, field.name)
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Stage):
                    item.require_state()

    def check_state(self) -> None:
        """Raise `ValueError` if loaded attributes disagree in a way that shapes do not show."""


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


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
