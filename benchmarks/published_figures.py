"""Published accuracies in per cent, by data set, method, classifier and training images a class.

They are as given or quoted by Xie (2012) and by Liu, Fieguth and Kuang (2011). Where the two
differ, both are listed, the lower first.
"""


def _sizes(sizes, *accuracies):
    return {size: (accuracy,) for size, accuracy in zip(sizes, accuracies, strict=True)}


_KTH, _UIUC, _CURET = (5, 10, 20, 40), (5, 10, 15, 20), (6, 12, 23, 46)

PUBLISHED = {
    "KTH-TIPS": {
        ("teisf", "subspace"): _sizes(_KTH, 93.0, 95.8, 98.1, 98.9),
        ("teisf", "nearest"): _sizes(_KTH, 91.9, 95.3, 96.1, 97.2),
        ("srp", "svm"): _sizes(_KTH, 80.9, 89.5, 96.4, 99.3),
        ("vz-mr8", "nearest"): _sizes(_KTH, 90.6, 94.4, 95.1, 95.8),
        ("vz-mr8", "subspace"): _sizes(_KTH, 91.9, 94.5, 95.3, 97.1),
        ("vz-patch", "nearest"): _sizes(_KTH[:3], 90.8, 94.7, 95.3) | {40: (92.4, 95.9)},
        ("hayman", "svm"): {40: (94.8,)},
        ("sr-mr8", "nearest"): _sizes(_KTH, 90.8, 94.8, 95.5, 96.1),
        ("sr-mr8", "subspace"): {40: (97.4,)},
        ("sr-patch", "nearest"): _sizes(_KTH, 91.0, 95.1, 95.8, 96.4),
        ("lbp", "nearest"): _sizes(_KTH, 66.6, 77.5, 86.4, 93.6),
        ("lbp", "subspace"): {40: (97.2,)},
        ("clbp", "nearest"): _sizes(_KTH, 73.4, 83.4, 90.1, 95.8),
        ("clbp", "subspace"): {40: (96.7,)},
        ("bif", "nearest"): {40: (98.5,)},
        ("lazebnik", "nearest"): {40: (91.1, 91.3)},
        ("zhang", "svm"): {40: (96.1,)},
    },
    "UIUC": {
        ("teisf-sift", "subspace"): _sizes(_UIUC, 94.4, 98.4, 99.4, 99.5),
        ("srp", "svm"): _sizes(_UIUC, 91.0, 96.0, 97.6, 98.4),
        ("vz-mr8", "subspace"): _sizes(_UIUC, 86.5, 93.6, 95.7, 96.7),
        ("vz-patch", "nearest"): {20: (97.8,)},
        ("hayman", "svm"): {20: (92.0,)},
        ("varma-garg", "nearest"): _sizes(_UIUC, 85.4, 91.6, 94.1, 95.4),
        ("lbp", "subspace"): _sizes(_UIUC, 43.3, 63.2, 74.2, 80.3),
        ("clbp", "subspace"): _sizes(_UIUC, 76.7, 89.5, 94.0, 95.2),
        ("wmfs", "svm"): {20: (98.6,)},
        ("bif", "nearest"): {20: (98.8,)},
        ("lazebnik", "nearest"): {20: (93.6, 96.0)},
        ("zhang", "svm"): {20: (98.7,)},
    },
    "CUReT": {
        ("teisf", "subspace"): _sizes(_CURET, 95.2, 98.5, 99.3, 99.5),
        ("srp", "svm"): {46: (99.3,)},
        ("vz-mr8", "nearest"): {46: (97.4,)},
        ("vz-patch", "nearest"): {46: (98.0,)},
        ("hayman", "svm"): {46: (98.5,)},
        ("broadhurst", "ClassGaussians"): {46: (99.2,)},
        ("bif", "nearest"): {46: (98.6,)},
        ("lazebnik", "nearest"): {46: (72.5,)},
        ("zhang", "svm"): {46: (95.3,)},
    },
}


def published_for(data):
    """The figures of the data set whose name starts `data`, as UIUC does "uiuc-half"."""
    plain = data.lower().replace("_", "-")
    return next((rows for name, rows in PUBLISHED.items() if plain.startswith(name.lower())), {})
