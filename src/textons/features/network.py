"""Features from a frozen, pretrained network."""

import hashlib
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from textons._core.blocks import Block, Features
from textons._core.errors import MissingExtraError, ModelFileError
from textons._core.stage import fitted
from textons._core.types import Count, Float32, Int64, NonNegative
from textons.classifiers.distances import SquaredEuclidean
from textons.features.base import Extractor
from textons.features.views import Region, around_mask
from textons.io.picture import ImageSource, Picture

DEFAULT_NETWORK = "facebook/dinov2-small"

_SIDE = 224
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_loading = Lock()


class _Network(NamedTuple):
    module: Any
    sha256: str


class NetworkFeatures(Extractor):
    """A vision transformer's mean patch token at 224x224, from two depths, at unit length.

    The depths are three quarters of the layers and all of them.

    `network` is a Hugging Face name or a folder, with safetensors weights. A model file holds
    that name and the weights' SHA-256, not the weights, and refuses to run with any others.
    """

    network: str = DEFAULT_NETWORK
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()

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
        """`(2, tokens, width)` at the two depths, each with the class token first."""
        pixels = around_mask(Region(picture.pixels, picture.mask), 0).pixels
        method = cv2.INTER_AREA if min(pixels.shape[:2]) >= _SIDE else cv2.INTER_CUBIC
        square = np.asarray(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=method), np.float32)
        # Float files need not lie between 0 and 1, where the network was trained.
        low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 1)
        square = (square - np.float32(low)) / np.float32(high - low)
        return self._run(np.atleast_3d(square))

    def _run(self, square: Float32) -> Float32:
        module, sha256 = self._load()
        if sha256 != self.sha256_:
            raise ModelFileError(
                f"the weights at {self.network} are not those that this model was trained with "
                f"(SHA-256 {self.sha256_[:12]}…)"
            )
        import torch

        planes = ((square - _IMAGENET_MEAN) / _IMAGENET_DEVIATION).transpose(2, 0, 1)
        # Images are spread over the cores instead, so that no result depends on their number.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                output = module(torch.from_numpy(planes[None].copy()), output_hidden_states=True)
        finally:
            torch.set_num_threads(threads)
        if output.last_hidden_state.ndim != 3:
            raise MissingExtraError(f"{self.network} is not a vision transformer")
        inner = output.hidden_states[3 * (len(output.hidden_states) - 1) // 4]
        inner = torch.nn.functional.layer_norm(inner, inner.shape[-1:])
        return np.asarray(torch.cat([inner, output.last_hidden_state]).numpy())

    def _load(self) -> _Network:
        with _loading:
            return _load_network(self.network)


def pooled(tokens: Float32) -> Float32:
    """Each depth's mean patch token, equally weighted, as one vector of unit length."""
    means = tokens[:, 1:].mean(axis=1)
    means /= np.linalg.norm(means, axis=1, keepdims=True) * len(means) ** 0.5
    return np.asarray(means.ravel())


@cache
def _load_network(name: str) -> _Network:
    try:
        import torch
        import transformers
    except ImportError:
        raise MissingExtraError(
            "the deep method needs the textons[deep] extra: "
            'in the textons source folder, run pip install ".[deep]"'
        ) from None
    transformers.logging.disable_progress_bar()
    try:
        module, report = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # The hub and each architecture raise errors of their own.
        cause = str(error).partition("\n")[0]
        raise MissingExtraError(f"cannot load the network {name}: {cause}") from error
    if module.main_input_name != "pixel_values":
        raise MissingExtraError(f"{name} is not a vision transformer")
    digest = hashlib.sha256()
    # Each tensor is hashed alone, since libraries rename and reorder them between releases.
    tensors = module.to(torch.float32).eval().state_dict().items()
    loaded = (tensor for key, tensor in tensors if key not in report["missing_keys"])
    for part in sorted(hashlib.sha256(t.contiguous().numpy().data).digest() for t in loaded):
        digest.update(part)
    return _Network(module, digest.hexdigest())
