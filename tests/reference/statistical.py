"""Plain float64 versions of the binary patterns, basic image features and fractal measures."""

import numpy as np
from scipy import ndimage


def ring_differences(image, points, radius):
    """`(points, rows, columns)` samples less their centre, with rounding noise set to zero."""
    image, margin = image.astype(float), int(np.ceil(radius))
    rows, columns = np.mgrid[margin : len(image) - margin, margin : image.shape[1] - margin]
    angles = 2 * np.pi * np.arange(points) / points
    offsets = np.round([-radius * np.sin(angles), radius * np.cos(angles)], 12).T
    samples = [ndimage.map_coordinates(image, [rows + y, columns + x], order=1) for y, x in offsets]
    differences = np.array(samples) - image[rows, columns]
    return np.where(np.abs(differences) < 1e-9, 0, differences)


def uniform_codes(bits):
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, bits.sum(axis=0), len(bits) + 1)


def rotation_classes(bits):
    powers = 2 ** np.arange(len(bits))
    turns = [np.tensordot(powers, np.roll(bits, turn, axis=0), 1) for turn in range(len(bits))]
    return np.min(turns, axis=0)


def completed_histogram(image, points, radius):
    """The joint shares of S, M and C."""
    differences, margin = ring_differences(image, points, radius), int(np.ceil(radius))
    signs = uniform_codes(differences >= 0)
    magnitudes = uniform_codes(np.abs(differences) >= np.abs(differences).mean())
    centres = image[margin:-margin, margin:-margin] >= image.mean()
    joint = np.zeros((points + 2, points + 2, 2))
    np.add.at(joint, (signs, magnitudes, centres.astype(int)), 1 / signs.size)
    return joint


def jet(image, sigma):
    """s, s_x, s_y, s_xx, s_xy, s_yy, with y up."""
    steps = np.arange(-np.ceil(5 * sigma), np.ceil(5 * sigma) + 1) / sigma
    bell = np.exp(-(steps**2) / 2)
    bell /= bell.sum()
    kernels = [bell, steps * bell, (steps**2 - 1) * bell]
    kernels[2][len(steps) // 2] -= kernels[2].sum()
    planes = []
    for across, up in [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]:
        plane = ndimage.correlate1d(image.astype(float), kernels[across], axis=1)
        planes.append(ndimage.correlate1d(plane, kernels[up][::-1], axis=0))
    return np.array(planes)


def basic_features(image, sigma):
    _, x, y, xx, xy, yy = jet(image, sigma)
    blob, saddle = xx + yy, np.hypot(xx - yy, 2 * xy)
    lines = (saddle + blob) / 2**0.5, (saddle - blob) / 2**0.5
    return np.argmax([2 * np.hypot(x, y), blob, -blob, *lines, saddle], axis=0)


def shifted_distance(a, b, scales, max_shift):
    """Between two `(scales, bins)` stacks."""
    means = []
    for shift in range(-max_shift, max_shift + 1):
        pairs = [(k, k + shift) for k in range(len(a)) if 0 <= k + shift < len(a)]
        distances = [1 - np.sqrt(a[i] * b[j]).sum() for i, j in pairs]
        weights = [1 / (scales[i] ** 2 + scales[j] ** 2) for i, j in pairs]
        means.append(np.average(distances, weights=weights))
    return min(means)


def local_density(measure, radius):
    radii, masses = np.arange(1, radius + 1), []
    for r in radii:
        disc = np.hypot(*np.mgrid[-r : r + 1, -r : r + 1]) <= r
        means = ndimage.correlate(measure.astype(float), disc / disc.sum())
        masses.append(r**2 * means[radius:-radius, radius:-radius])
    slopes = np.polyfit(np.log(radii), np.log(masses).reshape(radius, -1), 1)[0]
    return slopes.reshape(masses[0].shape)


def box_dimension(members):
    dimension = 0
    for side, weight in [(1, 0.6), (2, 0.3), (3, 0.1)]:
        boxes = len(np.unique(np.argwhere(members) // side, axis=0))
        dimension += weight * np.log(max(boxes, 1)) / np.log(max(members.shape) / side)
    return dimension


def circular_gabor(image, frequencies):
    """Shares of the bands, filtering the mirrored image in the frequency domain."""
    rows, columns = image.shape
    mirrored = np.pad(image - image.mean(), ((0, rows), (0, columns)), "symmetric")
    radial = np.hypot(np.fft.fftfreq(2 * rows)[:, None], np.fft.fftfreq(2 * columns))
    gains = [np.exp(-((radial - f) ** 2) / (2 * (f / 4) ** 2)) for f in frequencies]
    means = np.abs(np.fft.ifft2(np.fft.fft2(mirrored) * gains)).mean(axis=(1, 2))
    return means / means.sum()
