"""The lasso, plainly."""

import numpy as np


def lasso_objective(points, atoms, codes, penalty):
    """‖x − Dα‖² + penalty·‖α‖₁ for each point."""
    codes = np.asarray(codes, float)
    return ((points - codes @ atoms) ** 2).sum(axis=1) + penalty * np.abs(codes).sum(axis=1)


def nearest_mask(points, atoms, count):
    """Which atoms are among each point's `count` nearest; the first of equals."""
    distances = ((points[:, None].astype(float) - atoms) ** 2).sum(axis=2)
    return distances.argsort(axis=1, kind="stable").argsort(axis=1) < count


def lasso_codes(points, atoms, penalty, allowed, sweeps=600):
    """Coordinate descent over each point's `allowed` atoms."""
    codes, residuals = np.zeros(allowed.shape), points.astype(float)
    for _ in range(sweeps):
        for j, atom in enumerate(atoms.astype(float)):
            pull = residuals @ atom + codes[:, j] * (atom @ atom)
            code = allowed[:, j] * (pull - np.clip(pull, -penalty / 2, penalty / 2)) / (atom @ atom)
            residuals -= np.outer(code - codes[:, j], atom)
            codes[:, j] = code
    return codes
