"""The default method, and its extension with a frozen network."""

from textons._core.types import Count, Size
from textons.classifiers import Ridge
from textons.descriptors import DenseSIFT, Descriptor, SortedRings, Tone
from textons.dictionaries import GaussianMixture
from textons.encoders import FisherVector
from textons.features import Channel, Combined, Extractor, TextonPipeline
from textons.features.network import NetworkFeatures
from textons.features.network_files import DEFAULT_NETWORK
from textons.methods.presets.method import Method

# Thirds of an octave from 2 down to about 1/6. The classifier takes the first as the native one.
_SCALES = tuple(2 ** (third / 3) for third in (0, 1, 2, 3, *range(-1, -9, -1)))


def auto(n_textons: Size = 64, n_dims: Size = 64, max_points: Count = 1600) -> Combined:
    """Fisher vectors of sorted rings, dense SIFT and tone, at twelve scales."""

    def channel(name: str, descriptor: Descriptor, weight: float, *raised: float) -> Channel:
        mixture = GaussianMixture(n_textons, n_dims=n_dims)
        return Channel(name, descriptor, mixture, FisherVector(), weight, raised)

    rings = SortedRings(("circular", "radial-diff", "angular-diff"), max_samples=16, relative=True)
    channels = (
        channel("rings", rings, 0.7),
        channel("oriented", DenseSIFT(oriented=True, cell=3), 1.0),
        channel("upright", DenseSIFT(cell=3), 0.32, 1.0),
    )
    # Broad Gaussians let similar colours count as alike.
    palette = GaussianMixture(16, variance_floor=0.2)
    tone = Channel("tone", Tone(), palette, FisherVector(), 0.016, (0.13, 0.5))
    return Combined(
        (
            TextonPipeline(
                channels, _SCALES, max_points=max_points, min_points=100, max_pixels=640**2
            ),
            TextonPipeline((tone,), max_points=2 * max_points, max_pixels=640**2, n_samples=20_000),
        )
    )


def deep(
    network: str = DEFAULT_NETWORK,
    n_textons: Size = 64,
    n_dims: Size = 64,
    max_points: Count = 1600,
) -> Extractor:
    """`auto` and a frozen network, by hub name or folder. Needs the textons[deep] extra."""
    frozen = NetworkFeatures(network, weight=0.45)
    # First, so that a missing extra is reported before the long work.
    return Combined((frozen, *auto(n_textons, n_dims, max_points).parts))


METHODS = (Method("auto", auto, Ridge()), Method("deep", deep, Ridge()))
