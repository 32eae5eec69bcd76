"""Time each kernel beside its peer, on one thread: python benchmarks/speed.py [FAMILY...]"""

import pkgutil
import sys
import time
from importlib import import_module
from pathlib import Path

import peers
from threadpoolctl import threadpool_limits

from textons._core.parallel import running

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


def main(families):
    names = families or [module.name for module in pkgutil.iter_modules(peers.__path__)]
    modules = [import_module(f"peers.{name}") for name in names]
    print("| Stage | Peer | Ours, ms | Peer, ms | Ratio | Target |\n|---|---|---|---|---|---|")
    with running(jobs=1), threadpool_limits(1):
        for case in (case for module in modules for case in module.cases()):
            if not case.agree(case.ours(), case.peer()):
                raise SystemExit(f"{case.name}: the results differ")
            ours, peer = best_times([case.ours, case.peer])
            print(
                f"| {case.name} | {case.peer_name} | {ours * 1e3:.2f} | {peer * 1e3:.2f} "
                f"| {peer / ours:.1f}x | {case.target:g}x |",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
