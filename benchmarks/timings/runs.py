"""Running a command in a process of its own, and what that cost."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Timer
from typing import NamedTuple

from timings.commands import COMMANDS, Files
from timings.inputs import WORKLOADS

HERE = Path(__file__).parents[1]


class Cost(NamedTuple):
    """`results` is what a Python run printed. `note` stands in for the figures of a lost run."""

    seconds: float
    megabytes: float
    results: list | None = None
    note: str = ""

    @property
    def time(self):
        return self.note or f"{self.seconds:.{1 if self.seconds >= 3 else 2}f}"

    def __str__(self):
        return self.note or f"{self.time} s, {self.megabytes:,.0f} MB"


def measure(arguments, cap=None, cache=None):
    """Run `python ARGUMENTS`. Returns its cost, standard output and whether it compiled kernels."""
    # An installed package has its bytecode.
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    env |= {"NUMBA_CACHE_DIR": cache} if cache else {}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], stdout=out, stderr=errors, env=env, cwd=HERE
        )
        (timer := Timer(cap or 10**6, child.kill)).start()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        out.seek(0), errors.seek(0)
        printed, messages = out.read(), errors.read()
    note = ""
    if child.returncode:
        note = f"over {cap:g} s" if cap and seconds >= cap else "fails"
    if note == "fails":
        print(*arguments, "failed:", messages[-500:], file=sys.stderr)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3 / 1.024)
    return Cost(seconds, megabytes, note=note), printed, "Compiling" in messages


class Bench:
    """Makes inputs under `root` as they are needed, and stops any run after `cap` seconds."""

    def __init__(self, root, cap):
        self.root, self.cap, self._done = Path(root), cap, set()

    def run(self, names, method, workload, interface, cold=False, capped=True, images_of=None):
        """The cost of one command, or of several calls in one Python process, imports excluded.

        A run that should be warm but has to compile is repeated. `images_of` names another
        workload to take the images from.
        """
        key, needs = (method, workload), names[0] in COMMANDS and COMMANDS[names[0]].needs
        missing = needs and (needs, *key) not in self._done
        if missing and (note := self.run([needs], *key, interface).note):
            return Cost(0, 0, note=f"`{needs}` {note}")
        files = self.files(*key)._replace(images=self.files(method, images_of or workload).images)
        cap = self.cap if capped and not cold else None
        cost, compiled = _run_once(names, files, interface, cold, cap)
        if compiled and not cold:
            cost, _ = _run_once(names, files, interface, cold, cap)
        if not cost.note:
            self._done.update((name, *key) for name in names)
        return cost

    def files(self, method, workload):
        data, out = self.root / workload, self.root / f"{method}-{workload}"
        if not data.exists():
            making = [sys.executable, "-m", "timings.inputs", workload, data]
            subprocess.run(making, check=True, cwd=HERE)
        out.mkdir(exist_ok=True)
        first = min(data.glob("*/*"))
        images = data if WORKLOADS[workload].in_bulk else first
        return Files(method, *map(str, (data, images, first, out)))


def _run_once(names, files, interface, cold, cap):
    with ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory()) if cold else None
        _prepare(names, files, stack)
        if interface == "cli":
            words = [word.format(f=files) for word in COMMANDS[names[0]].typed.split()]
            cost, _, compiled = measure(["-m", "textons", *words], cap, cache)
            return cost, compiled
        calls = ["-m", "timings.commands", json.dumps(files), *names]
        cost, printed, compiled = measure(calls, cap, cache)
    if not cost.note:
        results = json.loads(printed)
        seconds = sum(result for result in results if isinstance(result, float))
        cost = cost._replace(seconds=seconds, results=results)
    return cost, compiled


def _prepare(names, files, afterwards):
    """Let commands that change files run again and again."""
    shutil.rmtree(f"{files.out}/crops", ignore_errors=True)
    gallery = Path(files.gallery)
    if "biometric enrol" in names:
        gallery.unlink(missing_ok=True)
    if "biometric remove" in names:
        afterwards.callback(shutil.move, shutil.copy(gallery, f"{gallery}.kept"), gallery)
