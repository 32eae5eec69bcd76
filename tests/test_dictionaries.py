import numpy as np
from scipy.spatial.distance import cdist

from textons._kernels.learning import spread_choice, update_unit_atoms


def test_seeds_are_drawn_in_proportion_to_their_squared_distance():
    rng = np.random.default_rng(0)
    points, draws = rng.random((300, 5), np.float32), rng.random(20)
    expected = [0]
    for draw in draws:
        cumulative = cdist(points, points[expected], "sqeuclidean").min(axis=1).cumsum()
        expected.append(np.searchsorted(cumulative, draw * cumulative[-1]))
    assert spread_choice(points.T.copy(), draws).tolist() == expected


def test_seeds_repeat_once_every_distinct_point_is_chosen():
    planes = np.float32([[1, 1, 4, 4]])
    assert spread_choice(planes, np.array([0.9, 0.5, 0.2])).tolist() == [0, 3, 0, 0]


def test_each_unit_atom_turns_to_what_the_others_leave_unexplained():
    rng = np.random.default_rng(0)
    samples, codes, atoms = rng.normal(size=(50, 6)), rng.normal(size=(50, 4)), np.eye(4, 6)
    codes[:, 3] = 0
    expected = atoms.copy()
    for j in range(3):
        expected[j] = 0
        direction = codes[:, j] @ (samples - codes @ expected)
        expected[j] = direction / np.linalg.norm(direction)
    update_unit_atoms(atoms, codes.T @ codes, codes.T @ samples)
    np.testing.assert_allclose(atoms, expected, atol=1e-12)
