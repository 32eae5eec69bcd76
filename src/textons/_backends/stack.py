"""Arrays on a device, and how an operation finds its version for them."""

from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


class Stack:
    """An array for each of several pictures, in a tensor whose first axis runs over the pictures.

    It is measured, indexed and added like the array of one picture, so that code which does only
    that, and calls operations, serves both.
    """

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.shape: tuple[int, ...] = tuple(tensor.shape[1:])
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Stack"]:
        return map(Stack, self.tensor.unbind(1))

    def __getitem__(self, index: slice | tuple[slice, ...] | np.ndarray) -> "Stack":
        if isinstance(index, np.ndarray):
            return _on_device("taken", self, index)
        return Stack(self.tensor[:, *(index if isinstance(index, tuple) else (index,))])

    def __add__(self, other: "Stack") -> "Stack":
        return Stack(self.tensor + other.tensor)


def operation(on_cpu: Function) -> Function:
    """Run a function as written on NumPy arrays, and its namesake in PyTorch on a `Stack`."""

    @wraps(on_cpu)
    def run(first: Any, *others: Any) -> Any:
        if isinstance(first, Stack):
            return _on_device(on_cpu.__name__, first, *others)
        return on_cpu(first, *others)

    return cast(Function, run)


def _on_device(name: str, *arguments: Any) -> Stack:
    function = getattr(import_module("textons._backends.torch_operations"), name)
    return Stack(
        function(*(each.tensor if isinstance(each, Stack) else each for each in arguments))
    )
