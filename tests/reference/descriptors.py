import numpy as np
from scipy import ndimage, signal

from textons.descriptors.mr8 import root_filter_set


def weber(values):
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return values * np.log(1 + lengths / 0.03) / np.where(lengths > 0, lengths, 1)


def maximum_responses(responses):
    """MR8 from the 38 responses of the root filter set."""
    strongest = np.abs(responses[:36]).reshape(6, 6, -1).max(axis=1)
    return weber(np.vstack([strongest, responses[36:].reshape(2, -1)]).T)


def mr8(image):
    responses = [signal.convolve2d(image.astype(float), f, "valid") for f in root_filter_set()]
    return maximum_responses(np.array(responses))


def sorted_rings(image, variant, width, max_samples=None):
    """Vectorised over pixels, in the image's own precision."""
    reach = width // 2
    rows, columns = (side - 2 * reach for side in image.shape)

    def at(down, right):
        top, left = int(np.floor(down)), int(np.floor(right))
        corners = [
            (y, x, (1 - abs(down - y)) * (1 - abs(right - x)))
            for y in (top, top + 1)
            for x in (left, left + 1)
        ]
        return sum(
            image[reach + y :, reach + x :][:rows, :columns] * weight
            for y, x, weight in corners
            if weight > 0
        ).ravel()

    def ring(radius, count):
        angles = 2 * np.pi * np.arange(count) / count
        offsets = np.round([-radius * np.sin(angles), radius * np.cos(angles)], 12).T.tolist()
        return np.stack([at(*offset) for offset in offsets], axis=1)

    def group(r):
        count, side = min(8 * r, max_samples or 8 * r), range(-r, r + 1)
        if variant in ("global", "square"):
            return np.stack([at(y, x) for y in side for x in side if max(abs(y), abs(x)) == r], 1)
        samples = ring(r, count)
        if variant == "radial-diff":
            return samples - ring(r - 1, count)
        return samples - np.roll(samples, 1, axis=1) if variant == "angular-diff" else samples

    groups = [group(r) for r in range(1, reach + 1)]
    if variant == "global":
        groups = [np.hstack(groups)]
    centre = [] if variant.endswith("diff") else [at(0, 0)[:, None]]
    return np.hstack(centre + [np.sort(values, axis=1) for values in groups])


def dense_sift(image, positions, cell, oriented):
    down, right = (2 * slope for slope in np.gradient(image.astype(float)))
    triangle = (cell - np.abs(np.arange(1 - cell, cell))) / cell**2
    maps = []
    for angle in np.arange(16) * np.pi / 8:
        along = right * np.cos(angle) + down * np.sin(angle)
        strength = np.maximum(along - np.hypot(down, right) / np.sqrt(2), 0)
        maps.append(ndimage.convolve(strength, np.outer(triangle, triangle)))
    maps = np.stack(maps, axis=-1)
    window = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if y * y + x * x <= 5]
    centres = (np.arange(4) - 1.5) * cell
    descriptors = []
    for row, column in positions:
        turn = 0
        if oriented:
            pooled = sum(
                maps[row + y * cell, column + x * cell] * np.exp(-(y * y + x * x) / 1.7)
                for y, x in window
            )
            peak = pooled.argmax()
            curve = np.polyfit([-1, 0, 1], np.roll(pooled, 1 - peak)[:3], 2)
            turn = round(4 * (peak - curve[1] / curve[0] / 2)) / 4
        cos, sin = np.cos(turn * np.pi / 8), np.sin(turn * np.pi / 8)
        offsets = [(x * sin + y * cos, x * cos - y * sin) for y in centres for x in centres]
        values = np.ravel(
            [
                np.interp(
                    turn + np.arange(0, 16, 2), range(16), maps[row + y, column + x], period=16
                )
                for y, x in np.rint(np.round(offsets, 9)).astype(int)
            ]
        )
        descriptors.append(np.sqrt(values / (values.sum() + 1e-4)))
    return np.array(descriptors)
