"""The PyTorch path against the main one: on PyTorch's CPU device, and on CUDA if there is one."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose

import textons
from textons import ImageError, Masked, ParameterError, TextureClassifier
from textons._backends import CPU, Backend, backend, operations
from textons._backends.stack import Stack
from textons._io.images.picture import open_picture
from textons.descriptors import MR8, DenseSIFT, Patches, RandomProjection, SortedRings, Tone
from textons.dictionaries import GaussianMixture, KMeans
from textons.encoders import FisherVector, Lasso, NearestTexton, TwoStageRidge
from textons.features import LBP, Channel, Combined, TextonPipeline
from textons.features.views import Swatch, standardised

torch = pytest.importorskip("torch")
torch_device = pytest.importorskip("textons._backends.torch_device")
torch_operations = pytest.importorskip("textons._backends.torch_operations")
TorchDispatchMode = pytest.importorskip("torch.utils._python_dispatch").TorchDispatchMode

METHODS = ["auto", "deep", "teisf", "vz-mr8", "srp"]
GREY = skimage.data.gravel()[:150, :83].reshape(2, 75, 83).astype(np.float32) / 255
COLOUR = skimage.data.astronaut()[100:250, 200:283].reshape(2, 75, 83, 3).astype(np.float32) / 255
DISC = np.hypot(*np.ogrid[-37:38, -41:42]) < 30


@pytest.fixture(params=["torch-cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def models(training, tmp_path_factory):
    """Each method, small, and trained on the CPU when first asked for."""

    class Models(dict):
        def __missing__(self, method):
            settings = {"n_textons": 8}
            if method in ("auto", "deep"):
                settings |= {"n_dims": 16, "max_points": 200}
            if method == "deep":
                transformers = pytest.importorskip("transformers")
                torch.manual_seed(0)
                config = transformers.Dinov2Config(
                    hidden_size=16, num_hidden_layers=4, num_attention_heads=2, patch_size=28
                )
                settings["network"] = str(tmp_path_factory.mktemp("network"))
                transformers.Dinov2Model(config).save_pretrained(settings["network"])
            self[method] = TextureClassifier(method, settings=settings).fit(*training)
            return self[method]

    return Models()


def on_both(device, function, arrays):
    """A function's results for the arrays as one stack on the device, and one by one."""
    with backend(device).session() as session:
        found = session.download(function(Stack(session.upload(list(arrays)))).tensor)
    return found, np.array([function(array.copy()) for array in arrays])


def pipeline(training, descriptor, encoder=None, **options):
    channel = Channel("only", descriptor, KMeans(4), encoder or NearestTexton())
    codes = np.unique(training[1], return_inverse=True)[1]
    return TextonPipeline((channel,), n_samples=300, **options).fit(training[0], codes)


def assert_batch_agrees(fits, pictures, chosen, tolerance=0.03):
    """Near-ties send a few points to other textons, so rows are compared by their distance."""
    for fit in fits:
        found, expected = (fit.extract_batch(pictures, each) for each in (chosen, CPU))
        for ours, theirs in zip(found, expected, strict=True):
            if isinstance(theirs, ImageError):
                assert str(ours) == str(theirs)
                continue
            for rows, block in zip(ours, theirs, strict=True):
                assert (rows.shape, rows.dtype) == (block.shape, block.dtype)
                assert np.linalg.norm(rows - block) <= tolerance * np.linalg.norm(block)


def test_every_operation_has_a_namesake():
    for name, function in inspect.getmembers(operations, lambda f: hasattr(f, "__wrapped__")):
        if function.__module__ == operations.__name__:
            twins = function, getattr(torch_operations, name)
            assert len({tuple(inspect.signature(twin).parameters) for twin in twins}) == 1


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("converted", ()),
        ("mirrored", (5,)),
        ("mirrored", (100,)),
        ("resized", ((94, 105), True)),
        ("resized", ((60, 66), False)),
        ("resized", ((25, 83), False)),
        ("resized", ((1, 13), False)),
    ],
)
def test_operations_on_pixels(device, pixels, name, arguments):
    operation = getattr(operations, name)
    assert_allclose(*on_both(device, lambda each: operation(each, *arguments), pixels), atol=2e-5)


@pytest.mark.parametrize("mask", [None, DISC])
def test_each_picture_is_standardised_alone_and_a_constant_becomes_zeros(device, mask):
    def second_of_two_regions(grey):
        whole = Swatch(operations.resized(grey, (75, 83), True), mask)
        return standardised([whole.crop(slice(30), slice(83)), whole])[1].pixels

    pictures = [GREY[0, :60], 5 * GREY[1, :60] + 100, np.full((60, 83), 0.3, "f4")]
    found, expected = on_both(device, second_of_two_regions, pictures)
    assert_allclose(found, expected, atol=1e-3)
    assert not found[2].any()


@pytest.mark.parametrize("stride", [1, 4])
@pytest.mark.parametrize(
    "descriptor",
    [
        MR8(),
        MR8(normalise=False, low_pass=True),
        Patches(5),
        SortedRings(("global", "square"), 7),
        SortedRings(("circular", "radial-diff", "angular-diff"), max_samples=16),
        SortedRings(("circular", "angular-diff"), relative=True),
        SortedRings(("square",), 5, normalise=False, relative=True),
        RandomProjection(SortedRings(normalise=False)).fit(),
        DenseSIFT(),
        DenseSIFT(oriented=True, cell=3),
        Tone(),
    ],
    ids=str,
)
def test_descriptors(device, descriptor, stride):
    tiles = COLOUR if descriptor.takes_colour else (GREY - 0.5) * 6
    found, expected = on_both(device, lambda tile: descriptor.describe(tile, stride).values, tiles)
    # Two orientations can tie to within rounding.
    assert np.mean(np.abs(found - expected).max(axis=2) < 1e-3) > 0.995


@pytest.mark.parametrize("count", [0, 1, 1500])
@pytest.mark.parametrize(
    ("encoder", "dictionary"),
    [
        (NearestTexton(), KMeans(37)),
        (TwoStageRidge(), KMeans(37)),
        (TwoStageRidge(3, 0.2, "residual"), KMeans(16)),
        (FisherVector(1.0), GaussianMixture(37, n_dims=5)),
        (FisherVector(), KMeans(5)),
    ],
    ids=str,
)
def test_encoders(device, monkeypatch, encoder, dictionary, count):
    monkeypatch.setattr(torch_operations, "_TABLE_SIZE", 50_000)
    samples, *values = np.random.default_rng(0).normal(size=(3, 1500, 8)).astype(np.float32)
    encoder = encoder.fresh().fit(dictionary.fresh().fit(samples), samples)
    values = np.array(values)[:, :count]
    values[:, 5:6] = 0
    assert_allclose(*on_both(device, encoder.accumulate, values), rtol=2e-3, atol=2e-2)

    def finished(points):
        return operations.stacked(*encoder.finish(encoder.accumulate(points)))

    assert_allclose(*on_both(device, finished, values), atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_mixed_sizes_colours_masks_and_errors_keep_their_places(device, models, method):
    edge = np.zeros_like(DISC)
    edge[0, :5] = True
    images = [GREY[0], COLOUR[0], Masked(GREY[0], DISC), GREY[0, :60], np.eye(3), GREY[1]]
    images += [Masked(GREY[1], DISC), Masked(GREY[1], ~DISC), Masked(GREY[1], edge), np.eye(3)]
    pictures = [replace(open_picture(image), name=str(at)) for at, image in enumerate(images)]
    assert_batch_agrees([models[method].extractor_], pictures, backend(device))


@pytest.mark.parametrize("method", METHODS)
def test_a_model_trained_on_either_predicts_on_either(
    device, models, method, training, held_out, tmp_path
):
    expected = models[method].predict(held_out[0])
    trained = models[method].fresh().set_params(device=device)
    trained.fit(*training).save(tmp_path / "model")
    assert np.array_equal(trained.predict(held_out[0]), expected)
    assert np.array_equal(textons.load(tmp_path / "model").predict(held_out[0]), expected)


def test_several_fits_share_a_batch_and_threads_take_turns(device, training):
    fits = [pipeline((training[0][at::2], training[1][at::2]), Patches(3)) for at in (0, 1)]
    batches = [list(map(open_picture, training[0][at::4])) for at in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: assert_batch_agrees(fits, batch, backend(device)), batches))


def test_large_pictures_are_tiled_and_sampled_as_on_the_cpu(device, training):
    pictures = [open_picture(skimage.data.grass()[at : at + 230, :210]) for at in (0, 250)]
    for options in {"pad": True, "stride": 2}, {"max_pixels": 100**2, "scales": (1, 0.7)}:
        fits = [pipeline(training, DenseSIFT(), FisherVector(), **options)]
        assert_batch_agrees(fits, pictures, backend(device))


class Doubled(Patches):
    def on_grid(self, tile, grid, stride):
        return np.multiply(super().on_grid(tile, grid, stride), 2)


class Rooted(NearestTexton):
    def finish(self, sums):
        return [np.sqrt(rows) for rows in super().finish(sums)]


def test_stages_without_device_code_run_on_the_cpu(device, training):
    pictures = list(map(open_picture, training[0][:3]))
    stages = [(Doubled(3), None), (RandomProjection(Doubled(3)), None)]
    for descriptor, encoder in [*stages, (Patches(3), Rooted()), (Patches(3), Lasso())]:
        fits = [pipeline(training, descriptor, encoder)]
        assert_batch_agrees(fits, pictures, backend(device), tolerance=0)
    both = Combined((LBP(), pipeline(training, Patches(3)))).fit(training[0], np.arange(12) // 4)
    assert_batch_agrees([both], pictures, backend(device))


@pytest.mark.parametrize("settings", [torch.backends.cuda.matmul, torch.backends.cudnn.conv])
def test_tf32_is_off_only_during_a_session(device, settings):
    usual, settings.fp32_precision = settings.fp32_precision, "tf32"
    with pytest.raises(KeyError), backend(device).session():
        inside = settings.fp32_precision
        raise KeyError
    after, settings.fp32_precision = settings.fp32_precision, usual
    assert (inside, after) == ("ieee", "tf32")


def test_a_full_device_is_a_plain_error(device):
    with pytest.raises(textons.TextonsError, match="out of memory"), backend(device).session():
        raise torch.OutOfMemoryError


class Watch(TorchDispatchMode):
    """Counts operations, notes the largest result, and fails on arithmetic with host tensors."""

    calls = largest = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        leaves = torch.utils._pytree.tree_leaves((args, kwargs, result))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor) and leaf.ndim]
        if function.overloadpacket not in (torch.ops.aten.to, torch.ops.aten._to_copy):
            assert len({tensor.device for tensor in tensors}) <= 1, function
        self.calls += 1
        self.largest = max([self.largest, *(each.untyped_storage().nbytes() for each in tensors)])
        return result


def watched(extractor, pictures, monkeypatch, memory=2**34):
    """Run on the meta device, which has no values: reading one, as a wait would, is an error."""

    def download(_, tensor):
        assert tensor.is_meta
        return np.ones(tensor.shape, np.float32)

    monkeypatch.setattr(torch_device.Session, "download", download)
    with Watch() as watch:
        extractor.extract_batch(pictures, Backend("meta", 256, memory))
    return watch


@pytest.mark.parametrize("method", METHODS)
def test_nothing_waits_for_the_device_and_more_pictures_take_no_more_calls(
    models, method, monkeypatch
):
    extractor, picture = models[method].extractor_, open_picture(Masked(COLOUR[0], DISC))
    calls = [watched(extractor, [picture] * count, monkeypatch).calls for count in (2, 2, 9)]
    assert calls[1] == calls[2] > 20


@pytest.mark.parametrize("encoder", [NearestTexton(), TwoStageRidge()], ids=str)
def test_memory_is_bounded_for_large_pictures_and_many_textons(training, encoder, monkeypatch):
    fitted = pipeline(training, MR8(), encoder, stride=8)
    fitted.codebooks_[0].encoder.atoms_ = np.random.default_rng(0).random((6000, 8), np.float32)
    pictures = [open_picture(np.zeros((800, 900), np.float32))] * 3
    assert watched(fitted, pictures, monkeypatch, memory=2**30).largest <= 2**28


def test_unusable_devices_are_refused_and_auto_is_the_cpu():
    assert backend("auto") is backend("cpu") is CPU
    with pytest.raises(ParameterError, match="use auto, cpu or cuda"):
        backend("tpu")
    if not torch.cuda.is_available():
        with pytest.raises(ParameterError, match="no CUDA GPU"):
            backend("cuda")
