"""The default method, and its extension with a frozen network."""

from textons._core.types import Count, Size
from textons.classifiers import Ridge
from textons.descriptors import DenseSIFT, Descriptor, SortedRings, Tone
from textons.dictionaries import GaussianMixture
from textons.encoders import FisherVector
from textons.features import Channel, Combined, Extractor, TextonPipeline
from textons.models.presets.method import Method

# The first is the native scale.
_SCALES = (1.0, 2.0, 2**0.5, 2**-0.5, 0.5, 2**-1.5)


def auto(n_textons: Size = 64, n_dims: Size = 64, max_points: Count = 2500) -> Extractor:
    """Fisher vectors of sorted rings, dense SIFT and tone, at six scales."""

    def channel(name: str, descriptor: Descriptor, weight: float, *raised: float) -> Channel:
        mixture = GaussianMixture(n_textons, n_dims=n_dims)
        return Channel(name, descriptor, mixture, FisherVector(), weight, raised)

    rings = SortedRings(("circular", "radial-diff", "angular-diff"), max_samples=16)
    channels = (
        channel("rings", rings, 1.0),
        channel("oriented", DenseSIFT(oriented=True), 1.0),
        channel("upright", DenseSIFT(), 0.3, 1.0),
    )
    tone = Channel("tone", Tone(), GaussianMixture(16), FisherVector(), 0.03, (0.3, 1.0))
    return Combined(
        (
            TextonPipeline(channels, _SCALES, max_points=max_points, max_pixels=640**2),
            TextonPipeline((tone,), max_points=max_points, max_pixels=640**2, n_samples=20_000),
        )
    )


METHODS = (Method("auto", auto, Ridge()),)
