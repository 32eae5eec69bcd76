"""Worker processes. Each test has a process of its own, since one that loaded PyTorch uses none."""

import signal
import subprocess
import sys

import pytest
from conftest import crops, write_folders

# The command, with workers that start however short the job, and say so on standard error.
EAGER = """
import os, sys, time
from textons._run import processes
from textons.cli import main
from textons._run import runner

method, fault, parent = *sys.argv[1:3], os.getpid()

def run_or_fail(*batch, run_batch=runner._run_batch):
    if fault != "none" and os.getpid() != parent:
        os.kill(os.getpid() if fault == "worker" else parent, 9)
        time.sleep(600)
    return run_batch(*batch)

def start_method():
    print("workers start", file=sys.stderr)
    return method

processes._LEAST_SECONDS[method], processes._start_method = 0, start_method
runner._run_batch = run_or_fail
main(sys.argv[3:])
"""
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("many"), *crops(8))


def run(*words):
    command = [sys.executable, "-c", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_workers_give_the_model_of_one_core(method, photos, tmp_path):
    for jobs in 1, 2:
        words = "train", photos, "--method", "vz-patch", "-o", tmp_path / str(jobs), "--jobs", jobs
        done = run(EAGER, method, "none", *words)
        assert done.returncode == 0, done.stderr
        assert ("workers start" in done.stderr) == (jobs == 2)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@needs_fork
def test_a_killed_worker_is_a_plain_error_and_the_run_resumes(photos, tmp_path):
    words = "features", photos, "--method", "lbp", "--jobs", 2, "-o"
    failed = run(EAGER, "fork", "worker", *words, tmp_path / "resumed.csv")
    assert failed.returncode == 1
    assert "worker process was killed" in failed.stderr and "Traceback" not in failed.stderr
    for name in "resumed.csv", "whole.csv":
        assert run(EAGER, "fork", "none", *words, tmp_path / name).returncode == 0
    assert (tmp_path / "resumed.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


@needs_fork
def test_workers_end_with_a_killed_parent(photos, tmp_path):
    # A worker that lived on would hold the pipes open until the timeout.
    words = "features", photos, "--method", "lbp", "--jobs", 2, "-o", tmp_path / "rows.csv"
    assert run(EAGER, "fork", "parent", *words).returncode == -signal.SIGKILL


@needs_fork
def test_a_program_gets_workers_only_if_it_asks_and_the_job_is_long():
    program = """
import os, sys, time, joblib, numpy as np
from textons._core.parallel import run_with
from textons._run.runner import map_batches
from textons._io.images.picture import Picture

def run_each(work, count):
    pictures = [Picture(np.zeros((1, 1), "f4"))] * count
    return map_batches(lambda _, numbers: map(work, numbers), pictures)

def processes(seconds, loads="os"):
    def work(_):
        sys.modules.setdefault(loads, os)
        time.sleep(seconds)
        return os.getpid()
    return len(set(run_each(work, 40)))

with run_with(2):
    unasked = processes(0.02)
    with joblib.parallel_config("multiprocessing"):
        print(unasked, processes(0), processes(0.02), processes(0.02, loads="torch"))
"""
    assert run(program).stdout.split() == ["1", "1", "3", "1"]


@needs_fork
def test_abandoned_workers_begin_no_further_item():
    program = """
import os, time, joblib
from textons._core.parallel import run_with
from textons._run.processes import stream_apart

def work(item):
    os.write(1, b".")
    time.sleep(0.05 if item < 5 else 1)

with run_with(2), joblib.parallel_config("multiprocessing"):
    results = stream_apart(work, range(40))
    for _ in range(5):
        next(results)
    results.close()
"""
    # The five that were read, and at most one more for each worker.
    assert 5 <= len(run(program).stdout) <= 7


def test_threads_serve_where_the_system_allows_no_processes(monkeypatch):
    monkeypatch.setenv("JOBLIB_MULTIPROCESSING", "0")
    program = """
import os, time, joblib, numpy as np
from textons._core.parallel import run_with
from textons._run.runner import map_batches
from textons._io.images.picture import Picture

def run_each(work, count):
    pictures = [Picture(np.zeros((1, 1), "f4"))] * count
    return map_batches(lambda _, numbers: map(work, numbers), pictures)

def processes():
    return len(set(run_each(lambda _: time.sleep(0.02) or os.getpid(), 40)))

with run_with(2):
    unasked = processes()
    with joblib.parallel_config("multiprocessing"):
        print(unasked, processes())
"""
    assert run(program).stdout.split() == ["1", "1"]
