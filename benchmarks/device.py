"""A device beside the CPU: decoded images a second, and how many labels agree.

python benchmarks/device.py DATA [--device cuda|torch-cpu] [--methods auto,teisf] [--images N]
python benchmarks/device.py DATA --costs

Models are trained on the CPU, on five images a class. `--costs` needs no GPU: it counts what a
batch of the folder's commonest size asks of one, and times what the host still does.
"""

import argparse
import statistics
import time
from unittest.mock import patch

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import textons
from textons._backends import Backend
from textons._backends.torch_device import Session
from textons.features import TextonPipeline

# The batch of an 80 GB GPU, which may use a quarter of its memory.
BATCH, MEMORY = 256, 20 * 2**30
GATHERS = {"gather", "index", "index_select"}


def trained(method, data):
    rng, labels = np.random.default_rng(0), np.array(data.labels)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    training = data.subset(np.concatenate([rng.permutation(each)[:5] for each in members]))
    return textons.TextureClassifier(method).fit(training.paths, training.labels)


def labels_and_rate(model, images, device, seconds):
    """The rate is over repeats of the images, so that every thread has several batches."""
    model.set_params(device=device)
    start = time.perf_counter()
    labels = model.predict(images)
    repeats = 1
    # The first pass, which plans transforms and reserves memory, counts only if it is long.
    while (taken := time.perf_counter() - start) < seconds:
        repeats = int(repeats * 1.3 * seconds / taken) + 1
        start = time.perf_counter()
        model.predict(images * repeats)
    return labels, len(images) * repeats / taken


def compare(method, model, images, device, seconds):
    expected, cpu_rate = labels_and_rate(model, images, "cpu", seconds)
    found, rate = labels_and_rate(model, images, device, seconds)
    print(
        f"{method}: cpu {cpu_rate:.1f} images/s, {device} {rate:.1f} images/s, "
        f"{np.sum(found == expected)} of {len(images)} labels agree"
    )


class Tally(TorchDispatchMode):
    """Counts PyTorch's calls that are not views, and roughly the bytes that they read and write."""

    calls = traffic = sent = fetched = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        # A composite call is counted by its parts, unless CUDA has one kernel for it.
        if name != "upsample_bicubic2d":
            with self:
                if (result := function.decompose(*args, **kwargs or {})) is not NotImplemented:
                    return result
        result = function(*args, **kwargs or {})
        inputs, outputs = (
            [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
            for tree in (args, result)
        )
        if outputs[0].is_meta and not function.is_view and name != "_unsafe_view":
            self.calls += 1
            read = outputs if name in GATHERS else inputs
            self.traffic += sum(min(t.nbytes, t.untyped_storage().nbytes()) for t in read + outputs)
            self.sent += sum(tensor.nbytes for tensor in inputs if tensor.is_cpu)
        return result

    def download(self, tensor):
        self.fetched += tensor.nbytes
        return np.full(tensor.shape, 0.01, np.float32)


def costs(method, model, images):
    shape = statistics.mode(image.shape for image in images)
    batch = ([image for image in images if image.shape == shape] * BATCH)[:BATCH]
    model.set_params(device="cuda", n_jobs=1)
    extract, results = TextonPipeline.extract, {}

    def remembered(pipeline, picture):
        key = pipeline, len(picture.pixels.tensor)
        if key not in results:
            results[key] = extract(pipeline, picture)
        return results[key]

    def no_download(_, tensor):
        return np.broadcast_to(np.float32(0.01), tensor.shape)

    # PyTorch's meta device computes shapes alone.
    with patch("textons._backends._torch_backend", lambda _: Backend("meta", BATCH, MEMORY)):
        with Tally() as tally, patch.object(Session, "download", tally.download):
            model.predict(batch)
        with (
            patch.object(TextonPipeline, "extract", remembered),
            patch.object(Session, "download", no_download),
        ):
            host = min(processor_seconds(model, batch) for _ in range(3))
    traffic, sent, fetched = (n / BATCH / 1e6 for n in (tally.traffic, tally.sent, tally.fetched))
    print(
        f"{method}: {tally.calls} calls a batch of {BATCH}; an image: {traffic:.0f} MB read and "
        f"written, {sent:.2f} MB up, {fetched:.3f} MB down, {1e3 * host / BATCH:.2f} ms on the host"
    )


def processor_seconds(model, images):
    start = time.process_time()
    list(model.predictions(images))
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--methods", default="auto,deep,teisf,vz-mr8,srp")
    parser.add_argument("--images", type=int, help="a random part of the folder; by default all")
    parser.add_argument("--seconds", type=float, default=10, help="the least time to measure")
    parser.add_argument("--costs", action="store_true")
    options = parser.parse_args()
    data = textons.load_dataset(options.data)
    chosen = data.subset(np.random.default_rng(1).permutation(len(data))[: options.images])
    images = list(map(textons.read_image, chosen.paths))
    for method in options.methods.split(","):
        if not options.costs:
            compare(method, trained(method, data), images, options.device, options.seconds)
        elif method != "deep":
            costs(method, trained(method, data), images)
