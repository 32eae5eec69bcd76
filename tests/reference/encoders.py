import numpy as np
from scipy.special import softmax


def ridge_code_sums(points, atoms, n_kept, penalty):
    """Vectorised over points, in their own precision."""
    identity = np.eye(atoms.shape[1], dtype=atoms.dtype)
    first = points @ np.linalg.solve(atoms.T @ atoms + penalty * identity, atoms.T)
    kept = np.argpartition(-np.abs(first), n_kept - 1, axis=1)[:, :n_kept]
    chosen = atoms[kept]
    gram = chosen @ chosen.transpose(0, 2, 1) + penalty * np.eye(n_kept, dtype=atoms.dtype)
    codes = np.linalg.solve(gram, chosen @ points[:, :, None])
    closeness = 1 / np.linalg.norm(points[:, None] - chosen * codes, axis=2)
    return np.array(
        [
            np.bincount(kept.ravel(), (w / w.sum(axis=1, keepdims=True)).ravel(), len(atoms))
            for w in (np.abs(codes[..., 0]), closeness)
        ]
    )


def fisher_vector(points, weights, means, variances, power):
    z = (points[:, None].astype(float) - means) / np.sqrt(variances)
    posteriors = softmax(np.log(weights) - (z**2 + np.log(variances)).sum(axis=2) / 2, axis=1)
    by_mean = np.einsum("nk,nkd->kd", posteriors, z) / np.sqrt(weights)[:, None]
    by_spread = np.einsum("nk,nkd->kd", posteriors, z**2 - 1) / np.sqrt(2 * weights)[:, None]
    vector = np.ravel([by_mean, by_spread])
    vector = np.sign(vector) * np.abs(vector) ** power
    return vector / np.linalg.norm(vector)


def least_squares_atoms(samples, atoms, penalty, cohesion, iterations):
    """TEISF's alternation on the samples themselves, one a column."""
    x, d = samples.T.astype(float), atoms.T.copy()
    identity = np.eye(d.shape[1])
    for _ in range(iterations):
        mean_code = np.linalg.solve(d.T @ d + penalty * identity, d.T @ x.mean(axis=1))
        pulled = d.T @ x + cohesion * mean_code[:, None]
        codes = np.linalg.solve(d.T @ d + (penalty + cohesion) * identity, pulled)
        for j, row in enumerate(codes):
            direction = (x - d @ codes + np.outer(d[:, j], row)) @ row
            d[:, j] = direction / np.linalg.norm(direction)
    return d.T
