"""A Dask cluster against this machine, with a worker killed: python benchmarks/cluster.py DATA"""

import argparse
import os
import signal
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import joblib
from distributed import Client, LocalCluster
from evaluation import sample

import textons


def finished(dask_scheduler):
    """How many tasks of textons have run so far."""
    prefix = dask_scheduler.task_prefixes.get("textons")
    return prefix.state_counts["memory"] if prefix else 0


@contextmanager
def killing_a_worker(client, after_tasks):
    """SIGKILL a worker once so many more tasks are done. Its nanny starts another."""
    client.wait_for_workers(2, timeout=120)
    victim = min(client.run(os.getpid).values())
    due, over = client.run_on_scheduler(finished) + after_tasks, threading.Event()
    killed = []

    def watch():
        while not killed and not over.wait(0.02):
            if client.run_on_scheduler(finished) >= due:
                os.kill(victim, signal.SIGKILL)
                killed.append(victim)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
    assert killed, "the work ended before the kill; use more images"


def model_bytes(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return Path(folder, "model").read_bytes()


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(data, method, per_class):
    few, many = sample(data, 5), sample(data, per_class)

    def train():
        return textons.TextureClassifier(method).fit(few.images, few.labels)

    model = train()
    features = textons.TextureFeatures(method).fit(few.images, few.labels)
    jobs = {
        "train": (len(few), lambda: model_bytes(train())),
        "evaluate": (len(few), lambda: textons.evaluate(few, method, folds=2)),
        "predict": (len(many), lambda: model.predict_proba(many.images).tobytes()),
        "features": (len(many), lambda: features.transform(many.images).tobytes()),
    }
    # On a busy machine, a killed worker may take a while to come back.
    dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"})
    workers = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )
    with workers, Client(workers) as client:
        for name, (count, work) in jobs.items():
            local, local_seconds = timed(work)
            line = f"{name}, {count} images: here {local_seconds:.1f} s"
            with joblib.parallel_config("dask"):
                if name == "predict":
                    client.wait_for_workers(2, timeout=120)
                    model.predict(few.images)
                    remote, seconds = timed(work)
                    line += f"; on the cluster {seconds:.1f} s, identical: {remote == local}"
                with killing_a_worker(client, after_tasks=15):
                    remote = work()
            print(f"{line}; with a worker killed, identical: {remote == local}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--per-class", type=int, default=30)
    options = parser.parse_args()
    main(textons.load_dataset(options.data), options.method, options.per_class)
