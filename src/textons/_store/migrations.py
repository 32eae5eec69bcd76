"""All that is known of earlier formats: pure functions from one format's JSON tree to the next's.

A stage is `{"stage": tag, "fields": {...}}`, a mapping `{"map": {...}}` and an array
`{"array": name}`. The tables here describe past releases, and never change.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from textons._core.setting_text import setting_text

Fields: TypeAlias = dict[str, Any]


def migrated(tree: Any, version: int) -> Any:
    """The tree of a file of format `version`, in the current format."""
    for step in (from_format_1,)[version - 1 :]:
        tree = step(tree)
    return tree


def from_format_1(node: Any) -> Any:
    """Format 1 named stages by their classes, and kept the unfitted stages beside the fitted."""
    match node:
        case {"stage": name, "fields": stored}:
            fields = {key: from_format_1(value) for key, value in stored.items()}
            if "labels_" in fields:
                # Any classifier, a user's own too.
                fields["balance_"] = None
            if name in _FORMAT_1_CHANGES and any(key.endswith("_") for key in fields):
                fields = _FORMAT_1_CHANGES[name](fields)
            return _stage(_FORMAT_1_TAGS.get(name, name), fields)
        case {"map": items}:
            return {"map": {key: from_format_1(value) for key, value in items.items()}}
        case list():
            return [from_format_1(item) for item in node]
    return node


def _stage(tag: str, fields: Fields) -> Fields:
    return {"stage": tag, "fields": fields}


def _without(fields: Fields, *names: str) -> Fields:
    return {key: value for key, value in fields.items() if key not in names}


def _pipeline(fields: Fields) -> Fields:
    stages = zip(fields["channels"], fields["descriptors_"], fields["encoders_"], strict=True)
    codebooks = [
        _without(channel["fields"], "dictionary") | {"descriptor": descriptor, "encoder": encoder}
        for channel, descriptor, encoder in stages
    ]
    kept = _without(fields, "channels", "descriptors_", "encoders_")
    return kept | {"codebooks_": [_stage("codebook", each) for each in codebooks]}


def _codebook(name: str, descriptor: Fields, encoder: Fields) -> Fields:
    return _stage("codebook", {"name": name, "descriptor": descriptor, "encoder": encoder})


def _pooled_sift(fields: Fields) -> Fields:
    book = _codebook("sift", _stage("dense-sift", {"cell": fields["cell"]}), fields["encoder_"])
    return _without(fields, "encoder_") | {"codebooks_": [book]}


def _registered_views(fields: Fields) -> Fields:
    book = _codebook("stacked", fields["descriptor_"], fields["encoder_"])
    kept = _without(fields, "descriptor", "dictionary", "descriptor_", "encoder_")
    return kept | {"codebooks_": [book]}


def _regions(fields: Fields) -> Fields:
    books = []
    pairs = product(fields["detectors"], fields["descriptors"])
    for (detector, kind), encoder in zip(pairs, fields["encoders_"], strict=True):
        name = "_".join(
            _FORMAT_1_NAMES.get(each["stage"], each["stage"]) for each in (detector, kind)
        )
        at = _stage("at-regions", {"detector": detector, "descriptor": kind})
        books.append(_codebook(name, at, encoder))
    return _without(fields, "encoders_") | {"codebooks_": books}


def _classifier(fields: Fields) -> Fields:
    rule = fields["classifier_"]
    if rule["stage"] == "score-fusion":
        rule = rule["fields"]["members_"][0]
    settings = _method_settings(fields["method"], fields["extractor_"])
    settings |= {key: value for key, value in rule["fields"].items() if not key.endswith("_")}
    settings |= (fields.get("settings") or {"map": {}})["map"]
    return fields | {
        "calibration_": _stage("calibration", fields["calibration_"]["fields"] | {"fades": False}),
        "familiarity_": _by_distance_alone(fields["familiarity_"]),
        "overview_limits_": None,
        "patches": True,
        "value_range_": None,
        "settings_": {"map": {key: setting_text(value) for key, value in settings.items()}},
    }


def _by_distance_alone(familiarity: Fields) -> Fields:
    """Format 1 put its limit on the distance to the nearest example."""
    limit = math.log(max(familiarity["fields"]["limit_"], 1e-30))
    changed = {"weights_": [0.0, 0.0, 1.0], "limit_": limit}
    return _stage("familiarity", familiarity["fields"] | changed)


def _method_settings(method: Any, extractor: Fields) -> Fields:
    """The defaults that a named method had when the file was made."""
    if not isinstance(method, str):
        return {}
    settings: Fields = dict(pair.split("=") for pair in _FORMAT_1_DEFAULTS[method].split())
    if method in ("auto", "deep"):
        # This default differs between the two releases of format 1.
        settings["max_points"] = extractor["fields"]["parts_"][-2]["fields"]["max_points"]
    return settings


def _comparer(fields: Fields) -> Fields:
    """Aligned templates that end with a Competitive Code can be guarded by it. Others cannot."""
    first, last = fields["cues_"][0], fields["cues_"][-1]
    aligned = first["fields"]["extractor_"]["fields"].get("position", 1)
    guard = (
        _stage("code-guard", _FORMAT_1_GUARD) if aligned and last["stage"] == "line-cue" else None
    )
    return fields | {"retired_crop": fields["region"] == "hand", "guard_": guard, "likeness_": None}


def _matcher(fields: Fields) -> Fields:
    given = (fields.get("settings") or {"map": {}})["map"]

    def with_settings(comparer: Fields) -> Fields:
        method, cue = comparer["method"], comparer["cues_"][0]["fields"]
        settings: Fields = {}
        if method != "default":
            settings = _method_settings(method, cue["extractor_"])
            if method == "compcode":
                settings |= cue["extractor_"]["fields"]
            elif cue["rule"] == "subspace":
                settings |= {"penalty": cue["penalty"], "root": cue["root"]}
            settings |= given
        texts = {key: setting_text(value) for key, value in settings.items()}
        return _stage("comparer", comparer | {"settings_": {"map": texts}})

    return fields | {"comparers_": [with_settings(one["fields"]) for one in fields["comparers_"]]}


def _cue(fields: Fields) -> Fields:
    return _without(fields, "extractor")


#: What happens to the fields of a fitted stage, by its name in format 1.
_FORMAT_1_CHANGES: dict[str, Callable[[Fields], Fields]] = {
    "Combined": lambda fields: _without(fields, "parts"),
    "Comparer": _comparer,
    "FisherCue": _cue,
    "LineCue": _cue,
    "Matcher": _matcher,
    "NetworkFeatures": lambda fields: fields | {"pool_registers": True},
    "PooledSIFT": _pooled_sift,
    "RegionHistograms": _regions,
    "RegionSignatures": _regions,
    "RegisteredViews": _registered_views,
    "ScoreFusion": lambda fields: _without(fields, "classifier"),
    "TextonPipeline": _pipeline,
    "TextureClassifier": _classifier,
    "TextureCue": _cue,
    "TextureFeatures": lambda fields: fields | {"value_range_": None},
}
# Such a matcher holds no images to calibrate on. `benchmarks/false_matches.py` tests these.
_FORMAT_1_GUARD = {"level_": 3.4, "margin_": 0.0, "slope_": 0.27, "coarse_": None}
#: What columns call a detector or a descriptor of regions, where that is not its tag.
_FORMAT_1_NAMES = {
    "harris-corners": "harris",
    "laplacian-blobs": "laplacian",
    "region-sift": "sift",
}
_FORMAT_1_TAGS = {
    "AtRegions": "at-regions",
    "BIFColumns": "bif-columns",
    "Block": "block",
    "BoundedNearestNeighbour": "bounded-nearest-neighbour",
    "Calibration": "calibration",
    "Channel": "channel",
    "ChiSquare": "chi-square",
    "CircularGabor": "circular-gabor",
    "ClassGaussians": "class-gaussians",
    "Combined": "combined",
    "Comparer": "comparer",
    "CompetitiveCode": "competitive-code",
    "CompletedLBP": "completed-lbp",
    "DenseSIFT": "dense-sift",
    "DominantLBP": "dominant-lbp",
    "EarthMovers": "earth-movers",
    "EigenspaceNeighbour": "eigenspace-neighbour",
    "Familiarity": "familiarity",
    "FisherCue": "fisher-cue",
    "FisherVector": "fisher-vector",
    "GLCM": "glcm",
    "Gabor": "gabor",
    "GaborMoments": "gabor-moments",
    "GaussianMixture": "gaussian-mixture",
    "HarrisCorners": "harris-corners",
    "ImpostorScores": "impostor-scores",
    "KMeans": "k-means",
    "KernelSVM": "kernel-svm",
    "KeypointSIFT": "keypoint-sift",
    "LBP": "lbp",
    "LBPVariance": "lbp-variance",
    "LaplacianBlobs": "laplacian-blobs",
    "Lasso": "lasso",
    "LeungMalik": "leung-malik",
    "LineCue": "line-cue",
    "LocalFractal": "local-fractal",
    "MR8": "mr8",
    "Manhattan": "manhattan",
    "Matcher": "matcher",
    "MergedKMeans": "merged-k-means",
    "MultifractalSpectrum": "multifractal-spectrum",
    "NearestNeighbour": "nearest-neighbour",
    "NearestSubspace": "nearest-subspace",
    "NearestTexton": "nearest-texton",
    "NetworkFeatures": "network-features",
    "Patches": "patches",
    "PooledSIFT": "pooled-sift",
    "RIFT": "rift",
    "RandomProjection": "random-projection",
    "RegionHistograms": "region-histograms",
    "RegionSIFT": "region-sift",
    "RegionSignatures": "region-signatures",
    "RegisteredViews": "registered-views",
    "RegularisedLeastSquares": "regularised-least-squares",
    "ResponseQuantiles": "response-quantiles",
    "Ridge": "ridge",
    "SPIN": "spin",
    "Schmid": "schmid",
    "ScoreFusion": "score-fusion",
    "ShiftedBhattacharyya": "shifted-bhattacharyya",
    "ShiftedHamming": "shifted-hamming",
    "SortedRings": "sorted-rings",
    "SparseDictionary": "sparse-dictionary",
    "SquaredEuclidean": "squared-euclidean",
    "Standardised": "standardised",
    "TellingTextons": "telling-textons",
    "TextonPipeline": "texton-pipeline",
    "TextureClassifier": "texture-classifier",
    "TextureCue": "texture-cue",
    "TextureFeatures": "texture-features",
    "Tone": "tone",
    "TwoStageRidge": "two-stage-ridge",
    "WaveletSpectrum": "wavelet-spectrum",
}
_FORMAT_1_DEFAULTS = {
    "auto": "n_textons=64 n_dims=64 max_points=1600",
    "deep": "network=facebook/dinov2-small n_textons=64 n_dims=64 max_points=1600",
    "teisf": (
        "n_textons=40 n_kept=7 code_penalty=1.0 cohesion=1.0 histograms=both stride=1 pad=true"
    ),
    "srp": (
        "variants=radial-diff,circular width=13 n_dims=none n_textons=40 stride=2 pad=true "
        "n_samples=20000"
    ),
    "vz-mr8": "n_textons=40 stride=1 pad=true",
    "vz-patch": "n_textons=40 width=9 stride=2 pad=true",
    "hayman": "n_textons=40 stride=1 pad=true",
    "sr-mr8": "n_textons=40 code_penalty=1.0 n_nearest=100 stride=1 pad=true",
    "sr-patch": "n_textons=40 code_penalty=2.0 n_nearest=100 width=9 stride=1",
    "leung-malik": "n_textons=40 n_merged=none n_views=1 max_shift=8 stride=1 pad=true",
    "cula-dana": "n_textons=200 stride=1 pad=true",
    "broadhurst": "n_quantiles=16 weber=true pad=true",
    "gabor": "n_scales=4 n_orientations=6 pad=true",
    "varma-garg": "quantity=dimension radius=8 n_textons=40 stride=1 pad=true",
    "lbp": "points= radius=1.0,2.0,3.0",
    "lbp-var": "points= radius=1.0,2.0,3.0 bins=16",
    "clbp": "points= radius=1.0,2.0,3.0 variant=S/M/C",
    "dlbp": "points= radius=1.0,2.0,3.0 coverage=0.8 gabor=true frequencies=0.1,0.1585,0.252,0.4",
    "glcm": "levels=32 distance=1",
    "mfs": "measures=intensity,gradient,laplacian bins=26 radius=8",
    "wmfs": "n_angles=8 levels=3 bins=26 binning=logarithmic",
    "bif": "sigma=1.0 n_scales=8 max_shift=4 flatness=0.0",
    "teisf-sift": (
        "n_textons=40 n_kept=7 sift_textons=100 sift_kept=100 sampling=keypoints "
        "max_keypoints=1000 code_penalty=1.0 cohesion=1.0 histograms=both"
    ),
    "lazebnik": (
        "detectors=harris,laplacian descriptors=spin,rift affine=true first_scale=1.0 "
        "n_scales=15 max_regions=1000 radius=6.0 n_centres=40"
    ),
    "zhang": (
        "detectors=harris,laplacian descriptors=sift,spin,rift affine=false first_scale=1.0 "
        "n_scales=15 max_regions=1000 radius=6.0 pooling=histogram n_textons=10 n_centres=40"
    ),
    "compcode": "max_shift=2",
}
