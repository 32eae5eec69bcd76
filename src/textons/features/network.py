"""Features from a frozen, pretrained network."""

import hashlib
import re
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from math import isqrt
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np

from textons._backends import Backend, operations, portable
from textons._core.blocks import Block, Features
from textons._core.errors import ImageError, MissingExtraError, ModelFileError, missing_extra
from textons._core.stage import fitted
from textons._core.types import Count, Float32, Int64, NonNegative
from textons._io.images.picture import ImageSource, Picture
from textons.classifiers.distances import SquaredEuclidean
from textons.features.base import Extractor
from textons.features.network_files import DEFAULT_NETWORK, network_folder
from textons.features.views import Swatch, around_mask

_SIDE = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
# A generous guess at the device memory that one picture's activations take.
_WORKING_BYTES = 2**26
# Tensors that a checkpoint may lack, since no token depends on them.
_UNUSED = re.compile(r"pooler\..*|.*mask_token")
_loading = Lock()


class _Network(NamedTuple):
    module: Any
    sha256: str


@portable
class NetworkFeatures(Extractor, tag="network-features"):
    """Features from a frozen, pretrained vision transformer. It needs the `deep` extra.

    They are the mean patch token at 224x224 pixels from two depths, as one vector of unit length.
    The depths are three quarters of the layers and all of them. A model file holds the network's
    name and the weights' SHA-256, not the weights, and refuses to run with any others.

    Parameters
    ----------
    network : str
        A Hugging Face name or a folder, with safetensors weights.
    weight : float
        How much its block counts in a classifier.
    raised_weights : tuple of float
        Weights that a classifier may use instead, if the training set shows a clear gain.
    pool_registers : bool
        Whether register and distillation tokens count as patches.

    Attributes
    ----------
    sha256_ : str
        The digest of the weights.
    size_ : int
        The number of features.

    Examples
    --------
    >>> from textons import TextureClassifier
    >>> model = TextureClassifier(NetworkFeatures(), "ridge")  # `fit` fetches the network
    >>> model.method.network
    'facebook/dinov2-small'
    """

    network: str = DEFAULT_NETWORK
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()
    pool_registers: bool = False

    sha256_: str = fitted()
    size_: Count = fitted()

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (Block("network", self.size_, SquaredEuclidean(), self.weight, self.raised_weights),)

    def fit(self, images: Sequence[ImageSource], codes: Int64, seed: int = 0) -> Self:
        self.sha256_ = self._load().sha256
        self.size_ = len(self.vector(Picture(np.zeros((_SIDE, _SIDE), np.float32))))
        return self

    def extract(self, picture: Picture) -> Features:
        return [pooled(self.tokens(picture))[None]]

    def tokens(self, picture: Picture) -> Float32:
        """`(2, tokens, width)` at the two depths, each with the class token before the patches."""
        module = self._module("cpu")
        import torch

        # Images are spread over the cores instead, so that no result depends on their number.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                tokens = self._run(module, torch.from_numpy(_network_input(picture)[None]))
        finally:
            torch.set_num_threads(threads)
        return np.asarray(tokens[0].numpy())

    def _extract_on_device(
        self, pictures: Sequence[Picture], backend: Backend
    ) -> list[Features | ImageError]:
        module, size = self._module(backend.name), max(backend.memory // _WORKING_BYTES, 1)
        found: list[Features | ImageError] = []
        for start in range(0, len(pictures), size):
            inputs = list(map(_network_input, pictures[start : start + size]))
            with backend.session() as device:
                means = device.download(_patch_means(self._run(module, device.upload(inputs))))
            found += [[_unit_length(each)[None]] for each in means]
        return found

    def _run(self, module: Any, inputs: Any) -> Any:
        """A tensor of several pictures' `tokens`."""
        import torch

        output = module(inputs, output_hidden_states=True)
        if output.last_hidden_state.ndim != 3:
            raise MissingExtraError(f"{self.network} is not a vision transformer")
        inner = output.hidden_states[3 * (len(output.hidden_states) - 1) // 4]
        inner = torch.nn.functional.layer_norm(inner, inner.shape[-1:])
        tokens = torch.stack([inner, output.last_hidden_state], 1)
        if self.pool_registers:
            return tokens
        # The patches come last and form a square, whatever a network puts before them.
        patches = isqrt(tokens.shape[2]) ** 2
        return torch.cat([tokens[:, :, :1], tokens[:, :, -patches:]], 2)

    def _module(self, device: str) -> Any:
        module, sha256 = self._load()
        if sha256 != self.sha256_:
            raise ModelFileError(
                f"the weights at {self.network} are not those that this model was trained with "
                f"(SHA-256 {self.sha256_[:12]}…)"
            )
        with _loading:
            return module if device == "cpu" else _moved(module, device)

    def _load(self) -> _Network:
        with _loading:
            return _load_network(self.network)


def pooled(tokens: Float32) -> Float32:
    """Each depth's mean patch token, equally weighted, as one vector of unit length."""
    return _unit_length(_patch_means(tokens))


def _patch_means(tokens: Any) -> Any:
    return tokens[..., 1:, :].mean(-2)


def _unit_length(means: Float32) -> Float32:
    return np.ravel(means / (np.linalg.norm(means, axis=1, keepdims=True) * len(means) ** 0.5))


def _network_input(picture: Picture) -> Float32:
    """The rectangle around the mask as `(3, 224, 224)`, in the units of the network's training."""
    swatch = around_mask(Swatch(picture.pixels, picture.mask), 0)
    square = operations.resized(swatch.pixels, (_SIDE, _SIDE), min(swatch.pixels.shape[:2]) < _SIDE)
    low, high = swatch.value_range()
    planes = np.atleast_3d((square - np.float32(low)) / np.float32(high - low)).transpose(2, 0, 1)
    return np.ascontiguousarray((planes - _IMAGENET_MEAN) / _IMAGENET_DEVIATION)


@cache
def _moved(module: Any, device: str) -> Any:
    return deepcopy(module).to(device)


@cache
def _load_network(name: str) -> _Network:
    try:
        import torch
        import transformers
    except ImportError:
        raise missing_extra("deep", "the deep method") from None
    transformers.logging.disable_progress_bar()
    try:
        module, report = transformers.AutoModel.from_pretrained(
            network_folder(name),
            local_files_only=True,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as error:  # The hub and each architecture raise errors of their own.
        cause = str(error).partition("\n")[0]
        raise MissingExtraError(f"cannot load the network {name}: {cause}") from error
    if module.main_input_name != "pixel_values":
        raise MissingExtraError(f"{name} is not a vision transformer")
    # The library would fill what is missing with random numbers.
    if missing := sorted(key for key in report["missing_keys"] if not _UNUSED.fullmatch(key)):
        raise MissingExtraError(
            f"cannot load the network {name}: its weights do not match its configuration, and "
            f"lack {len(missing)} of the tensors, such as {missing[0]}"
        )
    digest = hashlib.sha256()
    # Each tensor is hashed alone, since libraries rename and reorder them between releases.
    tensors = module.to(torch.float32).eval().state_dict().items()
    loaded = (tensor for key, tensor in tensors if key not in report["missing_keys"])
    for part in sorted(hashlib.sha256(t.contiguous().numpy().data).digest() for t in loaded):
        digest.update(part)
    return _Network(module, digest.hexdigest())
