"""The few operations that run either on the CPU or, through PyTorch, on a GPU."""

from dataclasses import dataclass
from functools import cache

from textons._core.errors import MissingExtraError, ParameterError


@dataclass(frozen=True)
class Backend:
    """Where features are computed, and how many pictures should go there together."""

    name: str
    batch_size: int


CPU = Backend("cpu", 1)


def backend(device: str) -> Backend:
    """The operations of "auto", "cpu" or "cuda". Raises a `TextonsError` if it cannot be used."""
    if device in ("auto", "cpu"):
        return CPU
    # "torch-cpu" runs the GPU's code without one, for tests.
    if device not in ("cuda", "torch-cpu"):
        raise ParameterError(f"device cannot be {device!r}: use auto, cpu or cuda")
    return _torch_backend(device.removeprefix("torch-"))


@cache
def _torch_backend(device: str) -> Backend:
    try:
        import torch
    except ImportError:
        raise MissingExtraError(
            "the cuda device needs the textons[gpu] extra: "
            'in the textons source folder, run pip install ".[gpu]"'
        ) from None
    if device == "cuda" and not torch.cuda.is_available():
        raise ParameterError("device cannot be 'cuda': PyTorch finds no CUDA GPU; use cpu")
    return Backend(device, 8)
