"""The published methods that describe detected regions."""

from typing import Annotated, Literal

from msgspec import Meta

from textons._core.types import Count, NonNegative, Positive, Size
from textons.classifiers import KernelSVM, NearestSubspace
from textons.classifiers.bounded_nearest import BoundedNearestNeighbour
from textons.descriptors import DenseSIFT
from textons.descriptors.detectors import (
    Detector,
    FirstScale,
    HarrisCorners,
    LaplacianBlobs,
    ScaleCount,
)
from textons.descriptors.keypoints import KeypointSIFT
from textons.descriptors.regions import RIFT, SPIN, PatchRadius, RegionDescriptor, RegionSIFT
from textons.dictionaries import RegularisedLeastSquares
from textons.encoders import TwoStageRidge
from textons.encoders.two_stage_ridge import Histograms
from textons.features import Channel, Combined, Extractor, TextonPipeline
from textons.features.regions import CentreCount, RegionHistograms, RegionSignatures
from textons.methods.presets.method import Method
from textons.methods.presets.texton import teisf

DetectorNames = Annotated[tuple[Literal["harris", "laplacian"], ...], Meta(min_length=1)]
DescriptorNames = Annotated[tuple[Literal["spin", "rift", "sift"], ...], Meta(min_length=1)]

# The keypoint detector needs about 250 bytes a pixel, so larger images are sampled in squares.
_SIFT_PIXELS = 1_000_000


def lazebnik(
    detectors: DetectorNames = ("harris", "laplacian"),
    descriptors: DescriptorNames = ("spin", "rift"),
    affine: bool = True,
    first_scale: FirstScale = 1.0,
    n_scales: ScaleCount = 15,
    max_regions: Count = 1000,
    radius: PatchRadius = 6.0,
    n_centres: CentreCount = 40,
) -> Extractor:
    """Signatures of affine regions, by earth mover's distance (Lazebnik et al. 2005)."""
    return RegionSignatures(
        _detectors(detectors, affine, first_scale, n_scales, max_regions),
        _descriptors(descriptors, radius),
        n_centres=n_centres,
        squared=True,
    )


def zhang(
    detectors: DetectorNames = ("harris", "laplacian"),
    descriptors: DescriptorNames = ("sift", "spin", "rift"),
    affine: bool = False,
    first_scale: FirstScale = 1.0,
    n_scales: ScaleCount = 15,
    max_regions: Count = 1000,
    radius: PatchRadius = 6.0,
    pooling: Literal["histogram", "signature"] = "histogram",
    n_textons: Size = 10,
    n_centres: CentreCount = 40,
) -> Extractor:
    """SIFT, SPIN and RIFT of Harris and Laplacian regions, with an SVM (Zhang et al. 2007)."""
    finders = _detectors(detectors, affine, first_scale, n_scales, max_regions)
    describers = _descriptors(descriptors, radius)
    if pooling == "histogram":
        return RegionHistograms(finders, describers, n_textons)
    return RegionSignatures(finders, describers, n_textons, n_centres=n_centres)


def teisf_sift(
    n_textons: Size = 40,
    n_kept: Size = 7,
    sift_textons: Size = 100,
    sift_kept: Annotated[int, Meta(ge=1, le=128)] = 100,
    sampling: Literal["keypoints", "dense"] = "keypoints",
    max_keypoints: Count = 1000,
    code_penalty: Positive = 1.0,
    cohesion: NonNegative = 1.0,
    histograms: Histograms = "both",
) -> Extractor:
    """TEISF on MR8 responses and on SIFT, for changes of scale and viewpoint (Xie 2012)."""
    channel = Channel(
        "sift",
        KeypointSIFT(max_keypoints) if sampling == "keypoints" else DenseSIFT(oriented=True),
        RegularisedLeastSquares(sift_textons, penalty=code_penalty, cohesion=cohesion),
        TwoStageRidge(sift_kept, code_penalty, histograms),
    )
    sift = TextonPipeline(
        (channel,), max_points=max_keypoints, max_pixels=_SIFT_PIXELS, n_samples=5_000
    )
    return Combined((teisf(n_textons, n_kept, code_penalty, cohesion, histograms), sift))


def _detectors(
    names: tuple[str, ...], affine: bool, first_scale: float, n_scales: int, max_regions: int
) -> tuple[Detector, ...]:
    kinds = {kind.name: kind for kind in (HarrisCorners, LaplacianBlobs)}
    return tuple(
        kinds[name](affine, first_scale, n_scales, max_regions) for name in dict.fromkeys(names)
    )


def _descriptors(names: tuple[str, ...], radius: float) -> tuple[RegionDescriptor, ...]:
    kinds = {each.name: each for each in (SPIN(radius), RIFT(radius), RegionSIFT())}
    return tuple(kinds[name] for name in dict.fromkeys(names))


METHODS = (
    Method("teisf-sift", teisf_sift, NearestSubspace(), fused=True),
    Method("lazebnik", lazebnik, BoundedNearestNeighbour()),
    Method("zhang", zhang, KernelSVM()),
)
