"""The lasso and the sparse dictionary, beside SPAMS, whose objective is half of ours."""

import numpy as np
import spams

from peers import Case, sample_image
from textons.descriptors import MR8, Patches
from textons.dictionaries.sparse import SparseDictionary
from textons.encoders.lasso import Lasso, LassoSolver
from textons.methods.presets import METHODS


def objective(points, atoms, codes, penalty):
    errors = points - codes @ atoms
    return (np.sum(errors**2, dtype=float) + penalty * abs(codes).sum(dtype=float)) / len(points)


def lasso_case(name, points, dictionary, penalty):
    atoms = dictionary.atoms_
    encoder = Lasso(penalty, n_nearest=None).fit(dictionary, points)

    def agree(sums, theirs):
        codes = encoder.encode(points)
        ours, peer = (objective(points, atoms, c, penalty) for c in (codes, theirs.T.toarray()))
        return ours <= peer * 1.0001 and np.allclose(sums, abs(codes).sum(axis=0, dtype=float))

    return Case(
        f"Lasso, {len(points):,} {name}, {len(atoms)} textons",
        "spams.lasso",
        3,
        lambda: encoder.accumulate(points),
        lambda: spams.lasso(points.T, atoms.T, lambda1=penalty / 2, numThreads=1),
        agree,
    )


def dictionary_case(name, points, penalty):
    ours = SparseDictionary(penalty=penalty)
    options = {"K": 40, "lambda1": penalty / 2, "iter": ours.n_batches, "batchsize": 512}

    def reached(atoms):
        return objective(points, atoms, LassoSolver(atoms, penalty).codes(points), penalty)

    return Case(
        f"Sparse dictionary, 40 textons of {name}",
        "spams.trainDL",
        2,
        lambda: ours.fit(points).atoms_,
        lambda: spams.trainDL(points.T, numThreads=1, verbose=False, **options).T,
        lambda a, b: reached(a) <= reached(b) * 1.002,
    )


def cases():
    for name, descriptor, method, stride in (
        ("MR8 responses", MR8(), "sr-mr8", 1),
        ("patches", Patches(), "sr-patch", 2),
    ):
        penalty = METHODS[method].settings["code_penalty"]
        points = np.ascontiguousarray(descriptor.describe(sample_image(), stride).values)
        others = [descriptor.describe(sample_image(n, 400), 3).values for n in ("grass", "gravel")]
        samples = np.concatenate(others)
        classes = np.arange(len(samples)) * 10 // len(samples)
        dictionary = SparseDictionary(penalty=penalty, n_batches=20).fit(samples, classes)
        yield lasso_case(name, points, dictionary, penalty)
        yield dictionary_case(name, points, penalty)
