"""Lower bounds on the cost of optimal transport. Each lane holds one problem."""

import numpy as np

from textons._core.jit import kernel
from textons._core.types import Float32
from textons._kernels.blocks import scratch
from textons._kernels.simd import LANES, full, load, maximum, minimum, store

# These decide how tight a bound is, never whether it holds.
_SINKHORN_STEPS = 8
_TEMPERATURES = (0.3, 0.1, 0.03)
_LEAST_MASS = 1e-6


@kernel
def transport_bounds(costs: Float32, supply: Float32, demand: Float32) -> Float32:
    """Bounds `(16,)` for costs `(m, n, 16)`, which are overwritten, from `(m,)` to `(n, 16)`.

    Any prices with u_i + v_j ≤ cost_ij give the bound Σ supply·u + Σ demand·v. A few Sinkhorn
    steps suggest v, and the best u and v for each other are then taken, which meet that condition.
    This is repeated on the costs that remain, with less smoothing each time.
    """
    sources, sinks = costs.shape[:2]
    prices = scratch(sinks, LANES)
    # Starting from each sink's mean cost removes any shift between the two sets.
    for j in range(sinks):
        mean = full(0, LANES)
        for i in range(sources):
            mean += load(costs, (i, j, 0), LANES) * supply[i]
        store(prices, (j, 0), mean)
    bounds = np.zeros(LANES, np.float32)
    _reduce(costs, supply, demand, prices, bounds)
    for temperature in _TEMPERATURES:
        _sinkhorn_prices(costs, supply, demand, temperature, prices)
        _reduce(costs, supply, demand, prices, bounds)
    return bounds


@kernel
def _reduce(
    costs: Float32, supply: Float32, demand: Float32, prices: Float32, bounds: Float32
) -> None:
    """Subtract from `costs` the best u for the sinks' `prices`, then the best v for that u.

    What they earn is added to `bounds`.
    """
    sources, sinks = costs.shape[:2]
    bound = load(bounds, 0, LANES)
    for i in range(sources):
        price = full(1e30, LANES)
        for j in range(sinks):
            price = minimum(price, load(costs, (i, j, 0), LANES) - load(prices, (j, 0), LANES))
        for j in range(sinks):
            store(costs, (i, j, 0), load(costs, (i, j, 0), LANES) - price)
        bound += price * supply[i]
    for j in range(sinks):
        price = full(1e30, LANES)
        for i in range(sources):
            price = minimum(price, load(costs, (i, j, 0), LANES))
        for i in range(sources):
            store(costs, (i, j, 0), load(costs, (i, j, 0), LANES) - price)
        bound += price * load(demand, (j, 0), LANES)
    store(bounds, 0, bound)


@kernel
def _sinkhorn_prices(
    costs: Float32, supply: Float32, demand: Float32, temperature: float, prices: Float32
) -> None:
    """Fill `prices` with the sinks' potentials, smoothed by `temperature` times the mean cost."""
    sources, sinks = costs.shape[:2]
    mean = full(1e-12, LANES)
    for i in range(sources):
        for j in range(sinks):
            mean += load(costs, (i, j, 0), LANES) * (load(demand, (j, 0), LANES) * supply[i])
    smoothing = scratch(1, LANES)
    store(smoothing, (0, 0), mean * temperature)
    rate = 1 / (mean * (32 * temperature))
    gibbs = scratch(sources * sinks, LANES).reshape(sources, sinks, LANES)
    for i in range(sources):
        for j in range(sinks):
            # (1 − x/32)³² stands in for exp(−x), floored well above the subnormal numbers.
            weight = maximum(1 - load(costs, (i, j, 0), LANES) * rate, 0.5)
            for _ in range(5):
                weight *= weight
            store(gibbs, (i, j, 0), weight)
    inflow = scratch(sinks, LANES)
    for j in range(sinks):
        store(prices, (j, 0), maximum(load(demand, (j, 0), LANES), _LEAST_MASS))
    for _ in range(_SINKHORN_STEPS):
        inflow[:] = 0
        for i in range(sources):
            outflow = full(0, LANES)
            for j in range(sinks):
                outflow += load(gibbs, (i, j, 0), LANES) * load(prices, (j, 0), LANES)
            scale = max(supply[i], _LEAST_MASS) / outflow
            for j in range(sinks):
                flow = load(gibbs, (i, j, 0), LANES) * scale
                store(inflow, (j, 0), load(inflow, (j, 0), LANES) + flow)
        for j in range(sinks):
            wanted = maximum(load(demand, (j, 0), LANES), _LEAST_MASS)
            store(prices, (j, 0), wanted / load(inflow, (j, 0), LANES))
    for j in range(sinks):
        for lane in range(LANES):
            prices[j, lane] = smoothing[0, lane] * np.log(prices[j, lane])
