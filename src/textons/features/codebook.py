"""Fitted textons."""

from textons._core.blocks import Block
from textons._core.stage import Stage
from textons._core.types import NonNegative
from textons.classifiers.distances import ChiSquare, SquaredEuclidean
from textons.descriptors.base import Descriptor
from textons.encoders.base import Encoder


class Codebook(Stage, tag="codebook"):
    """A fitted descriptor and encoder: what a `Channel` becomes. The weights are its blocks'."""

    name: str
    descriptor: Descriptor
    encoder: Encoder
    weight: NonNegative = 1.0
    raised_weights: tuple[NonNegative, ...] = ()

    @property
    def blocks(self) -> list[Block]:
        """The features that the encoder gives."""
        distance = SquaredEuclidean() if self.encoder.signed else ChiSquare()
        return [
            Block(f"{self.name}_{name}", size, distance, self.weight, self.raised_weights)
            for name, size in self.encoder.sizes.items()
        ]

    def check_state(self) -> None:
        self.descriptor.require_state()
        self.encoder.require_state()
