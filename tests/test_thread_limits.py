"""Each script has a process of its own, where BLAS starts with two threads whatever ran before."""

import os
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from types import SimpleNamespace

from textons._core import thread_limits
from textons._core.parallel import parallel_map, run_with

START = """
import threading, cv2, numpy as np, pytest, scipy.linalg, threadpoolctl, textons
from textons._core.parallel import run_with, parallel_map

def threads():
    pools = threadpoolctl.threadpool_info()
    return {cv2.getNumThreads(), *(p["num_threads"] for p in pools if p["user_api"] == "blas")}

cv2.setNumThreads(2)
before = threads()
images = list(np.random.default_rng(0).random((8, 32, 32), np.float32))
"""


def run(script):
    env = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", START + textwrap.dedent(script)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_limits_return_after_work_that_raises_or_is_abandoned():
    run("""
    for jobs, progress in (1, False), (1, True), (2, False), (2, True):
        model = textons.TextureClassifier("lbp", n_jobs=jobs, progress=progress)
        transform = textons.TextureFeatures.from_model(model.fit(images, [0, 1] * 4)).transform
        for call in model.predict, transform, lambda X: model.fit(X, [0, 1] * 4):
            with pytest.raises(textons.ImageError) as kept:
                call(["gone.png", *images[1:]])
            assert threads() == before, (jobs, call)
    half_read = model.set_params(n_jobs=1).predictions(images)
    next(half_read)
    assert threads() == before
    """)


def test_an_error_lifts_the_limits_without_waiting_for_other_workers():
    run("""
    started, checked = threading.Event(), threading.Event()

    def work(item):
        if item:
            started.set()
            return checked.wait(60)
        started.wait(60)
        raise KeyError

    with pytest.raises(KeyError), run_with(2):
        parallel_map(work, range(50))
    after = threads()
    checked.set()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(60)
    assert after == threads() == before
    """)


def test_limits_last_until_the_later_of_two_overlapping_calls_ends():
    run("""
    entered, first_left, seen = threading.Event(), threading.Event(), []

    def second():
        with run_with():
            entered.set()
            first_left.wait(60)
            seen.append(threads())

    with run_with():
        (other := threading.Thread(target=second)).start()
        entered.wait(60)
    first_left.set()
    other.join()
    assert (seen, threads()) == ([{1}], before)
    with threadpoolctl.threadpool_limits(2):
        with run_with():
            assert threads() == {1}
        assert threads() == before
    """)


class PerThreadBlas(threading.local):
    """As MKL and OpenMP builds are."""

    num_threads = 4

    @property
    def lib_controllers(self):
        return [SimpleNamespace(filepath="blas", num_threads=self.num_threads)]

    def select(self, **_):
        return self

    @contextmanager
    def limit(self, limits):
        before, self.num_threads = self.num_threads, limits
        yield
        self.num_threads = before


def test_a_library_with_limits_for_each_thread_is_limited_in_every_worker(monkeypatch):
    blas = PerThreadBlas()
    monkeypatch.setattr(thread_limits, "_blas", lambda: blas)
    with run_with(2):
        assert {blas.num_threads, *parallel_map(lambda _: blas.num_threads, range(8))} == {1}
    assert blas.num_threads == 4
