"""Time and peak memory of every command and method, on inputs that it makes. Linux or macOS.

python benchmarks/everything.py [--write]
python benchmarks/everything.py --table methods --method lbp --workload photos
python benchmarks/everything.py --table commands python --command predict --method teisf
"""

import argparse
import json
import tempfile

from timings import tables
from timings.commands import COMMANDS
from timings.inputs import WORKLOADS
from timings.runs import Bench, measure

PEER_IMPORTS = "import numba, sklearn.svm"
# Without --full, only these run cold. The others compile the same kernels, or none.
COLD = "train", "predict", "evaluate", "segment --regions", "biometric fit", "biometric identify"
# Without --full, a method that labels fewer images a second than this gets a smaller workload.
STAND_INS = {"thousand": (200, "hundred"), "classes": (45, "fifty")}


def start_up(bench, options):
    """Cold and warm runs, where the warm ones take turns and the best of five counts."""
    predict = ["predict"], "auto", "small", "cli"
    turns = [(measure(["-c", PEER_IMPORTS])[0], bench.run(*predict)) for _ in range(5)]
    imports, predicting = map(min, zip(*turns, strict=True))
    cold, warm = (bench.run(["demo"], "auto", "small", "cli", cold) for cold in (True, False))
    for name, cost, peer_name, peer in (
        ("`textons predict`, one image", predicting, f'`python -c "{PEER_IMPORTS}"`', imports),
        ("`textons demo`, first ever", cold, "`textons demo` again", warm),
    ):
        ratio = f"{cost.seconds / peer.seconds:.2f}x"
        yield (
            name,
            {"Seconds": cost.time, "Beside": peer_name, "Its seconds": peer.time, "Ratio": ratio},
        )


def commands(bench, options, method, interface):
    """Every command on every workload. Compiling depends little on the workload."""
    for name in options.command:
        if interface == "python" and not COMMANDS[name].call:
            continue
        cells, takes_images = {}, name not in ("demo", "methods")
        for workload in options.workload:
            if workload == "small" or takes_images:
                case = [name], method, workload, interface
                title = WORKLOADS[workload].title
                if options.full or (workload == "small" and name in COLD):
                    cells[f"{title}, cold"] = f"{bench.run(*case, cold=True)}"
                cells[title] = f"{bench.run(*case)}"
        yield f"`{name}`", cells


def methods(bench, options):
    """Every method through Python. The photo is classified by the small workload's model."""
    for method in options.method or method_names():
        cells, steps = {}, ["train", "predict"]
        small = bench.run([*steps, "rates"], method, "small", "python", capped=False)
        if small.note:
            yield f"`{method}`", {"Small, s": small.note}
            continue
        one_core, threads, two_cores = small.results[-1]
        if "small" in options.workload:
            cells["Cold, s"] = bench.run(steps, method, "small", "python", cold=True).time
            cells["Small, s"] = small.time
        cells["Images/s"] = f"{two_cores:,.0f}"
        cells["Two cores"] = f"{two_cores / one_core:.2f}x"
        cells["Two threads"] = f"{threads / one_core:.2f}x"
        for name in options.workload:
            title = WORKLOADS[name].title
            if name == "photos":
                cells[title] = str(
                    bench.run(["predict"], method, "small", "python", images_of=name)
                )
            elif name in STAND_INS:
                least_rate, smaller = STAND_INS[name]
                given = name if options.full or two_cores >= least_rate else smaller
                mark = f" ({WORKLOADS[given].title})" * (given != name)
                cells[title] = f"{bench.run(['train'], method, given, 'python')}{mark}"
        yield f"`{method}`", cells


def method_names():
    listing = "import json, textons.methods.presets as p; print(json.dumps(list(p.METHODS)))"
    return json.loads(measure(["-c", listing])[1])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    kinds, workloads = (
        ["start", "commands", "python", "methods"],
        ["small", "thousand", "photos", "classes"],
    )
    parser.add_argument("--table", nargs="+", choices=kinds, help="default: all but python")
    parser.add_argument(
        "--command", nargs="+", choices=COMMANDS, default=list(COMMANDS), metavar="NAME"
    )
    parser.add_argument("--method", nargs="+", metavar="NAME", help="default: auto for commands")
    parser.add_argument("--workload", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--cap", type=float, default=30, help="stop a run after so many seconds")
    parser.add_argument("--full", action="store_true", help="the whole grid, cold too, with no cap")
    parser.add_argument("--write", action="store_true", help="update the cells of docs/speed.md")
    options = parser.parse_args()
    chosen = options.table or [kind for kind in kinds if options.full or kind != "python"]
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(root, None if options.full else options.cap)
        if "start" in chosen:
            tables.show("Start-up", "Run", start_up(bench, options), options.write and "start")
        for kind, interface in (("commands", "cli"), ("python", "python")):
            names = options.method or (method_names() if options.full else ["auto"])
            for method in names if kind in chosen else ():
                place = options.write and (method, kind) == ("auto", "commands") and kind
                rows = commands(bench, options, method, interface)
                tables.show(f"Commands: {method}, {interface}", "Command", rows, place)
        if "methods" in chosen:
            tables.show("Methods", "Method", methods(bench, options), options.write and "methods")


if __name__ == "__main__":
    main()
