"""Time each kernel beside its peer, on one thread.

python benchmarks/speed.py [FAMILY...] [--write]
"""

import argparse
import pkgutil
import sys
import time
from importlib import import_module
from pathlib import Path

import peers
from threadpoolctl import threadpool_limits
from timings import tables

from textons._core.parallel import run_with

# Some peers are the tests' plain NumPy versions.
sys.path.append(str(Path(__file__).parents[1] / "tests"))


def best_times(functions, seconds=0.6):
    """Each function's shortest time, taking turns so that all meet the same machine."""
    times = [[] for _ in functions]
    while len(times[0]) < 3 or sum(map(sum, times)) < seconds:
        for function, taken in zip(functions, times, strict=True):
            for _ in range(2):
                start = time.perf_counter()
                function()
                taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def rows(families):
    for module in [import_module(f"peers.{name}") for name in families]:
        for case in module.cases():
            if not case.agree(case.ours(), case.peer()):
                raise SystemExit(f"{case.name}: the results differ")
            ours, peer = best_times([case.ours, case.peer])
            cells = {"Peer": case.peer_name, "Ours, ms": f"{ours * 1e3:.2f}"}
            cells |= {"Peer, ms": f"{peer * 1e3:.2f}", "Ratio": f"{peer / ours:.1f}x"}
            yield case.name, cells | {"Target": f"{case.target:g}x"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    every = [module.name for module in pkgutil.iter_modules(peers.__path__)]
    parser.add_argument("family", nargs="*", default=every, help=", ".join(every))
    parser.add_argument("--write", action="store_true", help="update the rows of docs/speed.md")
    options = parser.parse_args()
    with run_with(jobs=1), threadpool_limits(1):
        tables.show("Kernels", "Stage", rows(options.family), options.write and "kernels")
