import os
import shutil
import signal
import socket
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import cv2
import joblib
import numpy as np
import pytest
from click.testing import CliRunner

import textons
from textons._core.errors import ClusterError
from textons._core.parallel import parallel_map, run_with
from textons._run import cluster, runner
from textons.cli import main
from textons.evaluation import trials
from textons.features import Extractor

distributed = pytest.importorskip("distributed")

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
QUICK = "--method", "vz-patch", "--set", "n_textons=4"


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers,
        distributed.Client(workers, set_as_default=False) as connection,
    ):
        yield connection


@pytest.fixture
def paths(client, class_folders, tmp_path, monkeypatch):
    """Relative to another folder than the workers'."""
    monkeypatch.chdir(tmp_path)
    return textons.load_dataset(shutil.copytree(class_folders, "photos")).paths


@pytest.fixture
def on_cluster(client):
    with joblib.parallel_config("dask", client=client):
        yield


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--quiet"], catch_exceptions=False)


def witness(fatal=None):
    """Gives each picture's brightness and the process that saw it. `fatal` kills one, once."""
    marker = Path("killed").absolute()

    class Witness(Extractor):
        def extract(self, picture):
            if fatal and picture.name.endswith(fatal) and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return [np.array([[picture.grey.mean(), os.getpid()]], np.float32)]

    return textons.TextureFeatures(Witness()).fit([np.ones((4, 4))])


def test_every_command_gives_what_it_gives_locally(client, paths, monkeypatch):
    # Evaluation then sends its classifiers to the workers too.
    monkeypatch.setattr(trials, "_FEW_BYTES", 0)
    monkeypatch.setattr(trials, "_TESTS_TO_TRAINING", 0)
    monkeypatch.setattr(runner, "run_on_cluster", shipped := Mock(wraps=cluster.run_on_cluster))
    Path("masks").mkdir()
    labels = np.ones((64, 64), np.uint8)
    labels[:, 32:], labels[0, 0] = 2, 3
    cv2.imwrite("masks/000.png", labels)
    Path("empty.png").touch()
    commands = [
        ["train", "photos", *QUICK, "-o", "model"],
        ["predict", "model", "photos", "empty.png", "./gone.png", "-o", "labels.csv"],
        [
            "features",
            *paths[:2],
            "--method=lbp",
            "--masks",
            "masks",
            "--regions",
            "-o",
            "f.csv",
        ],
        ["evaluate", "photos", *QUICK, "--folds", "2", "--json"],
    ]
    for command in commands:
        outcomes = []
        for where in ([], ["--scheduler", client.scheduler.address]):
            shipped.reset_mock()
            done = run(*command, *where)
            written = Path(command[-1]).read_bytes() if "-o" in command else None
            outcomes.append((done.exit_code, done.stdout, done.stderr.split("Error")[1:], written))
            assert any(len(call.args[2]) > 1 for call in shipped.call_args_list) == bool(where)
        assert outcomes[0] == outcomes[1]
    assert "photos/brick/000.png, region 3" in Path("f.csv").read_text().replace(os.sep, "/")


def test_the_model_is_sent_once_and_few_tasks_are_in_flight(client, paths, on_cluster, monkeypatch):
    model = textons.TextureClassifier("lbp").fit(paths, list("aaaabbbbcccc"))
    model.ballast, sizes, submit = bytes(10**6), [], client.submit

    def spy(function, *arguments, **options):
        sizes.append(len(repr(arguments)))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", spy)
    results = model.predictions(paths * 3)
    first = next(results)
    assert len(sizes) == 1 + 2 * 4
    assert [first.label, *(each.label for each in results)] == list("aaaabbbbcccc") * 3
    assert len(sizes) == 1 + 36
    assert sizes[0] > 10**6 > 5000 > max(sizes[1:])


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_arrays_and_other_work_stay_in_this_process(client, backend):
    lock, options = threading.Lock(), {"client": client} if backend == "dask" else {}
    with joblib.parallel_config(backend, **options), run_with(2):
        assert set(parallel_map(lambda _: lock and os.getpid(), range(4))) == {os.getpid()}
        assert set(witness().transform([np.ones((4, 4))] * 4)[:, 1]) == {os.getpid()}


def test_a_task_on_a_worker_does_not_wait_for_others(paths, on_cluster):
    features, files = witness(), [Path(path).absolute() for path in paths]
    found = joblib.Parallel()(joblib.delayed(features.transform)(files) for _ in range(3))
    assert [len(set(rows[:, 1]) - {os.getpid()}) for rows in found] == [1, 1, 1]


def test_a_file_that_workers_cannot_see_is_named(paths, on_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "file_size", lambda path: 1)
    with pytest.raises(ClusterError, match=r"worker tcp.* cannot read .*only-here\.png"):
        witness().transform(["only-here.png"])
    with pytest.raises(ClusterError, match=r"has another file at .*000\.png"):
        witness().transform(paths)


def test_a_worker_needs_the_same_textons(client, paths, on_cluster, monkeypatch):
    def hide(hidden):
        name, spare = "textons._run.worker", "hidden"
        if hidden:
            sys.modules[spare], sys.modules[name] = sys.modules.get(name), None
        elif module := sys.modules.pop(name) or sys.modules.pop(spare):
            sys.modules[name] = module

    client.run(hide, True)
    try:
        with pytest.raises(ClusterError, match=r"worker tcp.* cannot import textons"):
            witness().transform(paths)
    finally:
        client.run(hide, False)
    monkeypatch.setattr(cluster, "version", lambda name: "0.0.1")
    with pytest.raises(ClusterError, match=r"has textons .*; install textons 0\.0\.1 on every"):
        textons.TextureClassifier().fit(paths, list("aaaabbbbcccc"))


def test_a_worker_needs_the_same_python_and_is_sent_no_bytecode_to_run_first(
    client, paths, on_cluster, monkeypatch
):
    monkeypatch.setattr(cluster, "python_version", lambda: "3.99")
    monkeypatch.setattr(client, "submit", submit := Mock(wraps=client.submit))
    with pytest.raises(ClusterError, match=r"worker tcp.* runs Python 3.*with Python 3\.99"):
        witness().transform(paths)
    assert {call.args[0].__module__ for call in submit.call_args_list} == {"builtins"}


def test_a_killed_worker_changes_nothing(client, paths):
    expected = witness().transform(paths * 3)[:, 0]
    with joblib.parallel_config("dask", client=client):
        found = witness(fatal="005.png").transform(paths * 3)
    assert Path("killed").exists()
    assert found[:, 0].tolist() == expected.tolist()
    assert os.getpid() not in found[:, 1]


def test_a_cluster_that_cannot_be_used_is_explained(class_folders, tmp_path, monkeypatch):
    def error(address):
        done = run("train", class_folders, "-o", tmp_path / "model", "--scheduler", address)
        assert done.exit_code == 1
        return done.stderr

    monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 0.1)
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as idle:
        assert "has had no workers" in error(idle.scheduler_address)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot reach a Dask scheduler" in error(f"127.0.0.1:{deaf.getsockname()[1]}")
    assert "cannot reach a Dask scheduler" in error("nonsense://")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "textons[cluster]" in error("nonsense://")
