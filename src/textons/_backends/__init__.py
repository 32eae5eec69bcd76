"""The few operations that run either on the CPU or, through PyTorch, on a GPU.

Stages are written once, for one picture, over `operations`. Given a `Stack` of pictures in place
of an array, the same code runs `torch_operations` on all of them at once.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from textons._core.errors import ParameterError, missing_extra
from textons._core.stage import Stage

if TYPE_CHECKING:
    from textons._backends.torch_device import Session

StageClass = TypeVar("StageClass", bound=type[Stage])

_portable: set[type[Stage]] = set()


@dataclass(frozen=True)
class Backend:
    """A PyTorch device, how many pictures to give it at once, and the bytes it may use for them."""

    name: str
    batch_size: int
    memory: int

    def session(self) -> AbstractContextManager["Session"]:
        """A turn on the device. What it downloads is ready when it ends."""
        from textons._backends.torch_device import session

        return session(self.name)


#: Stands for NumPy and Numba, which take one picture at a time.
CPU = Backend("cpu", 1, 0)


def backend(device: str) -> Backend:
    """The backend of "auto", "cpu" or "cuda". Raises a `TextonsError` if it cannot be used."""
    if device in ("auto", "cpu"):
        return CPU
    # "torch-cpu" runs the GPU's code without one, for tests.
    if device not in ("cuda", "torch-cpu"):
        raise ParameterError(f"device cannot be {device!r}: use auto, cpu or cuda")
    return _torch_backend(device.removeprefix("torch-"))


def portable(stage_class: StageClass) -> StageClass:
    """Declare that a class can run on a device; not its subclasses, which may use NumPy."""
    _portable.add(stage_class)
    return stage_class


def is_portable(stage: Stage) -> bool:
    """Whether a stage can run on a device, as well as any stage that is a parameter of it."""
    if type(stage) not in _portable:
        return False
    return all(is_portable(part) for part in list(vars(stage).values()) if isinstance(part, Stage))


@cache
def _torch_backend(device: str) -> Backend:
    try:
        import torch
    except ImportError:
        raise missing_extra("gpu", "the cuda device") from None
    if device == "cpu":
        return Backend(device, 8, 2**29)
    if not torch.cuda.is_available():
        raise ParameterError("device cannot be 'cuda': PyTorch finds no CUDA GPU; use cpu")
    index = torch.cuda.current_device()
    return Backend(f"cuda:{index}", 256, torch.cuda.get_device_properties(index).total_memory // 4)
