"""Train the networks of `--region hand` on drawings: python training/valley_networks.py

It needs PyTorch, and replaces the weights in the package. Templates made with other weights hold
slightly different skin, so new weights need a new model format.
"""

import argparse
import copy
from collections import deque
from itertools import pairwise

import cv2
import numpy as np
import torch
from drawn_scenes import Scenes
from safetensors.numpy import save_file
from torch import nn
from torch.nn import functional

from textons.biometrics.valley_network import CELL, STRIDES, UNIT, WEIGHTS

CHANNELS = (3, 16, 32, 32, 64, 64, 64, 64, 64, 7)
BATCH = 32
#: How many of a batch are scenes without a hand that fooled the network before.
REPLAYED = 3


class Network(nn.Module):
    """Kernels are kept as matrices, for Muon, in the order in which the package reads them."""

    def __init__(self):
        super().__init__()
        sizes = pairwise(CHANNELS)
        self.kernels = nn.ParameterList(torch.randn(b, 9 * a) / (9 * a) ** 0.5 for a, b in sizes)
        self.kernels[-1].data *= 0.1
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, CHANNELS[1:-1]))
        self.bias = nn.Parameter(torch.tensor([-2.0, 0, 0, 0, 0, 0, -1]))

    def forward(self, pixels):
        layers = [kernel.view(len(kernel), 3, 3, -1).permute(0, 3, 1, 2) for kernel in self.kernels]
        with torch.autocast("cpu", torch.bfloat16):
            for kernel, norm, stride in zip(layers, self.norms, STRIDES, strict=False):
                pixels = norm(functional.conv2d(pixels, kernel, None, stride, 1)).relu_()
        return functional.conv2d(pixels.float(), layers[-1], self.bias, STRIDES[-1], 1)

    @torch.no_grad()
    def arrays(self, name):
        """The weights, with each normalisation folded into its convolution."""
        gains = [norm.weight / (norm.running_var + norm.eps).sqrt() for norm in self.norms]
        biases = [n.bias - n.running_mean * g for n, g in zip(self.norms, gains, strict=True)]
        layers = zip(self.kernels, [*gains, 1], [*biases, self.bias], strict=True)
        return {
            f"{name}.{layer}.{part}": values.half().contiguous().numpy()
            for layer, (kernel, gain, bias) in enumerate(layers)
            for part, values in (("kernel", kernel.T * gain), ("bias", bias))
        }


def losses(outputs, poses):
    """Of the chance, the pose and the doubt. Only cells near the valleys answer for the pose."""
    present = torch.tensor([pose is not None for pose in poses])[:, None, None]
    known = torch.tensor([pose or (0, 1) for pose in poses], dtype=torch.complex64)
    valleys, axis = known.T[..., None, None]
    steps, width = torch.arange(outputs.shape[-1]) * CELL, axis.abs()
    offsets = valleys - (steps + 1j * steps[:, None])
    reach = (offsets - 0.15 * axis).abs() / width
    near = present & (reach < 0.55)
    counted = near | ~present | (reach > 0.8)
    logit, right, down, axis_x, axis_y, log_width, log_doubt = outputs.unbind(1)
    chance = functional.binary_cross_entropy_with_logits(logit[counted], near[counted].float())
    misses = [
        (UNIT * torch.complex(right, down) - offsets).abs() / width,
        0.6 * (torch.complex(axis_x, axis_y) - axis / width).abs(),
        0.6 * (log_width - (width / UNIT).log()).abs(),
    ]
    error = torch.stack(misses).norm(dim=0)[near].detach()
    doubt = (log_doubt[near] - error.log()).abs().mean()
    return torch.stack([chance, sum(misses)[near].mean(), doubt])


def train(network, scene, steps, weights):
    hidden = list(network.kernels)[1:-1]
    others = [each for each in network.parameters() if all(each is not one for one in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, 0.015, weight_decay=0.03),
        torch.optim.AdamW(others, 0.003, weight_decay=0.01),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 40, 1, 1.3 * (1 - step / steps))
        )
        for each in optimisers
    ]
    recent, fooling = [], deque(maxlen=1500)
    for step in range(1, steps + 1):
        again = torch.randperm(len(fooling))[:REPLAYED].tolist()
        batch = [scene() for _ in range(BATCH - len(again))]
        pictures, poses = zip(*batch, *((fooling[row], None) for row in again), strict=True)
        outputs = network(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2))
        for (picture, pose), logit in zip(batch, outputs[:, 0].amax((1, 2)), strict=False):
            if pose is None and logit > -2.5:
                fooling.extend([picture, picture[:, ::-1]])
        parts = losses(outputs, poses)
        network.zero_grad()
        (parts @ torch.tensor(weights)).backward()
        for each in (*optimisers, *schedules):
            each.step()
        recent.append(parts.detach().numpy())
        if step % 250 == 0:
            print(step, "chance, pose, doubt:", np.mean(recent[-250:], axis=0), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, nargs=2, default=(6000, 11000), metavar="N")
    finder_steps, refiner_steps = parser.parse_args().steps
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    scenes, finder = Scenes(0), Network()
    train(finder, scenes.for_finder, finder_steps, [3, 1, 0.05])
    refiner = copy.deepcopy(finder)
    train(refiner, scenes.for_refiner, refiner_steps, [1.5, 1, 0.02])
    save_file(finder.arrays("finder") | refiner.arrays("refiner"), WEIGHTS)
