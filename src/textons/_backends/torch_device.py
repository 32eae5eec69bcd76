"""Turns on a PyTorch device, and transfers that never make the host wait for it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from textons._core.errors import TextonsError
from textons._core.types import Float32

# One thread at a time queues work, which bounds the memory and guards PyTorch's global settings.
_turn = Lock()
# The arrays sent during this turn, by id. Each is held, so that its id is not used again.
_constants: dict[int, tuple[NDArray[Any], torch.Tensor]] = {}


class Session:
    """Moves pictures to a device, and features back."""

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def upload(self, arrays: Sequence[Float32]) -> torch.Tensor:
        """Arrays of one shape as one tensor on the device."""
        return _sent(arrays, np.float32, self.device)

    def download(self, tensor: torch.Tensor) -> Float32:
        """A tensor as an array, which must not be read until the session ends."""
        array: Float32 = tensor.to("cpu", non_blocking=True).numpy()
        return array


@contextmanager
def session(name: str) -> Iterator[Session]:
    """Take a turn on a device, in full float32 precision, and then wait for the work to end."""
    device, done = torch.device(name), None
    with _turn, torch.inference_mode(), ExitStack() as restore:
        restore.callback(_constants.clear)
        for settings in torch.backends.cuda.matmul, torch.backends.cudnn.conv:
            if settings.fp32_precision == "tf32":
                restore.callback(setattr, settings, "fp32_precision", "tf32")
                settings.fp32_precision = "ieee"
        if device.type == "cuda":
            restore.enter_context(torch.autocast("cuda", enabled=False))
        try:
            yield Session(device)
        except torch.OutOfMemoryError:
            raise TextonsError(
                "the GPU is out of memory; end other programs that use it, or use the cpu device"
            ) from None
        if device.type == "cuda":
            done = torch.cuda.current_stream(device).record_event(torch.cuda.Event(blocking=True))
    # The next thread queues its work while this one waits.
    if done is not None:
        done.synchronize()


def constant(array: NDArray[Any], beside: torch.Tensor) -> torch.Tensor:
    """An array on a tensor's device, as int64 or float32. It is sent only once in a session."""
    if id(array) not in _constants:
        dtype = np.int64 if array.dtype.kind in "iu" else np.float32
        _constants[id(array)] = array, _sent([array], dtype, beside.device)[0]
    return _constants[id(array)][1]


def _sent(arrays: Sequence[NDArray[Any]], dtype: type, device: torch.device) -> torch.Tensor:
    # Only from page-locked memory does a copy run without stopping the host.
    staged = torch.empty(
        (len(arrays), *arrays[0].shape),
        dtype=getattr(torch, dtype.__name__),
        device="cpu",
        pin_memory=device.type == "cuda",
    )
    np.stack(arrays, out=staged.numpy())
    return staged.to(device, non_blocking=True)
