"""Ways to spoil a grey picture of 0 to 255. Each takes the picture and a random generator.

`SEEN` and `SMUDGES` are the kinds that the matcher was designed against. `UNSEEN` played
little or no part. A kind that ignores its generator does exactly the same to every picture.
"""

import cv2
import numpy as np


def blur(sigma):
    return lambda x, rng: cv2.GaussianBlur(x, (0, 0), sigma)


def noise(sigma):
    return lambda x, rng: x + rng.normal(0, sigma, x.shape)


def same_noise(sigma):
    return lambda x, rng: noise(sigma)(x, np.random.default_rng(1))


def jpeg(quality):
    def compress(x, rng):
        coded = cv2.imencode(".jpg", as_bytes(x), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE)

    return compress


def turned(degrees, scale=1.0, fill=cv2.BORDER_REFLECT):
    def warp(x, rng):
        matrix = cv2.getRotationMatrix2D((np.array(x.shape[::-1]) - 1) / 2, degrees, scale)
        return cv2.warpAffine(x, matrix, x.shape[::-1], borderMode=fill)

    return warp


def border(x, rng):
    width = len(x) // 16
    return np.pad(x[width:-width, width:-width], width)


def stamp(x, rng):
    size = len(x) / 128
    return cv2.putText(as_bytes(x), "2027-01-04", (4, len(x) - 8), 0, 0.5 * size, 255, 1)


def stripes(x, rng):
    return x + 3 * np.sin(np.arange(x.shape[1]) * 2 * np.pi / 9)


def plaster(x, rng):
    """The same patch of a texture as faint as skin, in a new place each time."""
    side = len(x) // 2
    patch = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(side, side)), (0, 0), 1.5)
    top, left = len(x) // 4 + rng.integers(-8, 9, 2)
    x[top : top + side, left : left + side] = x.mean() + 3 * patch / patch.std()
    return x


def smudge(grain, levels, reach):
    """The same mottling all over, as from dirty glass, moved by up to `reach` of 128 pixels."""
    layer = cv2.GaussianBlur(np.random.default_rng(1).normal(size=(128, 128)), (0, 0), grain)

    def add(x, rng):
        shift = np.column_stack([np.eye(2), rng.uniform(-reach, reach, 2)])
        moved = cv2.warpAffine(layer, shift, layer.shape, borderMode=cv2.BORDER_REFLECT)
        return x + levels / layer.std() * cv2.resize(moved, x.shape[::-1])

    return add


def after(first, second):
    return lambda x, rng: second(first(x, rng).astype(np.float32), rng)


def haze(kept):
    return lambda x, rng: x.mean() + kept * (x - x.mean())


def half_covered(x, rng):
    return np.where(np.arange(x.shape[1]) < x.shape[1] // 2, 90, x)


def motion(x, rng):
    return cv2.blur(x, (9, 1))


def pixelated(x, rng):
    small = cv2.resize(x, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, x.shape[::-1], interpolation=cv2.INTER_NEAREST)


def specks(x, rng):
    return np.where(rng.random(x.shape) < 0.01, 255 * rng.integers(0, 2, x.shape), x)


def _radii(x, row=0.5, column=0.5):
    rows, columns = np.indices(x.shape)
    return np.hypot(rows / x.shape[0] - row, columns / x.shape[1] - column)


def _drawn(x, draw):
    """A layer from 0 to 1 that is drawn at 128x128, the same for every picture."""
    layer = np.zeros((128, 128), np.uint8)
    draw(layer, np.random.default_rng(2))
    return cv2.resize(layer, x.shape[::-1]) / 255


def _moved(layer, rng):
    return np.roll(layer, rng.integers(-8, 9, 2), (0, 1))


def _scratches(layer, rng):
    for ends in rng.integers(0, 128, (12, 2, 2)).tolist():
        cv2.line(layer, *ends, 255, 1, cv2.LINE_AA)


def _dust(layer, rng):
    for centre in rng.integers(0, 128, (60, 2)).tolist():
        cv2.circle(layer, centre, 2, 255, cv2.FILLED, cv2.LINE_AA)


def _words(layer, rng):
    for row in range(20, 128, 25):
        cv2.putText(layer, "SAMPLE COPY", (2, row), 0, 0.6, 255, 1, cv2.LINE_AA)


def _mesh(layer, rng):
    layer[::8] = layer[:, ::8] = 255


def as_bytes(x):
    return np.clip(np.rint(x), 0, 255).astype(np.uint8)


def spoil(images, kind, seed=0):
    rng = np.random.default_rng(seed)
    return [as_bytes(kind(image.astype(np.float32), rng)) for image in images]


MILD = {"Blur, σ=1": blur(1), "Noise, 2 levels": noise(2), "JPEG 75": jpeg(75)}
POSES = {f"Turned {angle}°": turned(angle) for angle in (-15, 15)}
POSES |= {f"Scaled by {scale}": turned(0, scale) for scale in (0.9, 1.1)}
POSES["Turned 15°, black corners"] = turned(15, fill=cv2.BORDER_CONSTANT)
SMUDGES = {
    f"Smudge, σ={grain}, {levels} levels, moved {reach}": smudge(grain, levels, reach)
    for grain, levels, reach in [
        (0.8, 4, 2),
        (0.8, 8, 2),
        (1.5, 3, 0.5),
        (1.5, 3, 2),
        (1.5, 4, 2),
        (1.5, 6, 2),
        (1.5, 4, 0),
        (1.5, 8, 0),
        (2.5, 5, 2),
        (2.5, 8, 2),
        (4, 10, 2),
    ]
}
SMUDGES |= {
    f"{name}, and a smudge": after(kind, smudge(1.5, 4, 2))
    for name, kind in {
        "80% of the contrast": haze(0.8),
        "60% of the contrast": haze(0.6),
        "40% of the contrast": haze(0.4),
        "Blur, σ=2": blur(2),
        "Plaster": plaster,
        "Half covered": half_covered,
    }.items()
}
SEEN = MILD | {
    "Blur, σ=2": blur(2),
    "Noise, 5 levels": noise(5),
    "The same noise, 2 levels": same_noise(2),
    "The same noise, 5 levels": same_noise(5),
    "Pure noise": lambda x, rng: rng.normal(128, 30, x.shape),
    "JPEG 15": jpeg(15),
    "Black border": border,
    "Date stamp": stamp,
    "Turned 90°": lambda x, rng: np.rot90(x),
    "Stripes": stripes,
    "Plaster": plaster,
    "Dust": lambda x, rng: x * (1 - 0.2 * _drawn(x, _dust)),
    "Mesh": lambda x, rng: x * (1 - 0.1 * _drawn(x, _mesh)),
    "Dust, moved": lambda x, rng: x * (1 - 0.2 * _moved(_drawn(x, _dust), rng)),
    "Watermark, moved": lambda x, rng: x + 10 * _moved(_drawn(x, _words), rng),
    "Bold watermark": lambda x, rng: x + 25 * _drawn(x, _words),
    "Bold watermark, moved": lambda x, rng: x + 25 * _moved(_drawn(x, _words), rng),
    "Rings": lambda x, rng: x + 4 * np.sin(150 * _radii(x, 0.3, 0.3) ** 2),
    "Slanting shadows": lambda x, rng: x * (1 - 0.15 * (np.indices(x.shape).sum(0) % 30 < 12)),
    "Overexposed": lambda x, rng: x * 255 / np.quantile(x, 0.6),
}
UNSEEN = {
    "Motion blur": motion,
    "Pixelated": pixelated,
    "Salt and pepper": specks,
    "16 grey levels": lambda x, rng: x // 16 * 16,
    "Sharpened": lambda x, rng: 3 * x - 2 * cv2.GaussianBlur(x, (0, 0), 2),
    "Negative": lambda x, rng: 255 - x,
    "Underexposed": lambda x, rng: x / 6,
    "Vignette": lambda x, rng: x * (1 - 1.6 * _radii(x) ** 2),
    "Glare": lambda x, rng: x + 200 * np.exp(-((_radii(x, 0.4, 0.6) / 0.15) ** 2)),
    "Scratches": lambda x, rng: x + 12 * _drawn(x, _scratches),
    "Scratches, moved": lambda x, rng: x + 12 * _moved(_drawn(x, _scratches), rng),
    "Moiré": lambda x, rng: x + 6 * np.sin(_radii(x, 0, -1) * 70 + rng.uniform(0, 7)),
    "Chequers, moved": lambda x, rng: x + 8 * _moved((np.indices(x.shape) // 10).sum(0) % 2, rng),
    "Dither": lambda x, rng: (x + np.indices(x.shape).sum(0) % 2 * 12) // 24 * 24,
    "Reflection": lambda x, rng: x + 15 * cv2.GaussianBlur(_drawn(x, _words).T, (0, 0), 2),
    "Banding": lambda x, rng: x + rng.normal(0, 3, (len(x), 1)),
    "Median filter": lambda x, rng: cv2.medianBlur(as_bytes(x), 7),
    "Half covered": half_covered,
}
