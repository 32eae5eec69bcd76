"""Exact search among thousands of textons, and k-means, beside faiss and SciPy."""

import faiss
import numpy as np
from scipy.spatial import cKDTree

from peers import Case, sample_image
from textons.descriptors import MR8, Patches
from textons.dictionaries import KMeans
from textons.encoders import NearestTexton

PHOTOS = ("brick", "grass", "gravel", "moon", "camera")


def errors(points, atoms, labels):
    return np.sum((points - atoms[labels]) ** 2, axis=1, dtype=float)


def search_cases(n_classes=160):
    photos = [MR8().describe(sample_image(name, 512)[200:]).values[::3] for name in PHOTOS]
    samples = np.concatenate(photos)
    dictionary = KMeans().fit(samples, np.arange(len(samples)) * n_classes // len(samples))
    atoms, encoder = dictionary.atoms_, NearestTexton().fit(dictionary, samples)
    points = MR8().describe(sample_image()).values
    rows = np.ascontiguousarray(points)
    index, tree = faiss.IndexFlatL2(8), cKDTree(atoms)
    index.add(atoms)
    peers = {
        ("", "faiss `IndexFlatL2`"): lambda: index.search(rows, 1)[1][:, 0],
        (", beside a tree", "SciPy `cKDTree`"): lambda: tree.query(rows)[1],
    }

    def agree(*labels):
        return np.allclose(*(errors(rows, atoms, found) for found in labels), atol=1e-5)

    for (suffix, name), peer in peers.items():
        title = f"Nearest texton, {len(atoms):,} x 8{suffix}"
        yield Case(title, name, 4, lambda: encoder.assign(points), peer, agree)


def kmeans_case(descriptor, count):
    points = np.ascontiguousarray(descriptor.describe(sample_image(side=300)).values[:count])

    def peer():
        kmeans = faiss.Kmeans(points.shape[1], 40, niter=25, max_points_per_centroid=count)
        kmeans.train(points)
        return kmeans.centroids

    def inertia(atoms):
        return errors(points, atoms, cKDTree(atoms).query(points)[1]).sum()

    return Case(
        f"k-means, 40 textons of {count:,} x {points.shape[1]}",
        "faiss `Kmeans`",
        1,
        lambda: KMeans().fit(points).atoms_,
        peer,
        lambda ours, theirs: inertia(ours) <= 1.005 * inertia(theirs),
    )


def cases():
    faiss.omp_set_num_threads(1)
    yield from search_cases()
    yield kmeans_case(MR8(), 50_000)
    yield kmeans_case(Patches(), 20_000)
