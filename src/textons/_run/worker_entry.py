"""What a Dask worker runs first. Sent as source, it runs on any Python, without textons."""

import sys
from importlib import metadata


def run(task: bytes, order: bytes, python: str, textons: str) -> "tuple[str, list[object]]":
    """Why this worker cannot serve a client of these versions, or else the task's results."""
    from distributed import get_worker

    worker = f"the Dask worker {get_worker().address}"
    if (found := python_version()) != python:
        return f"{worker} runs Python {found}; start every worker with Python {python}", []
    advice = f"install textons {textons} on every worker"
    try:
        if (found := metadata.version("textons")) != textons:
            return f"{worker} has textons {found}; {advice}", []
        from textons._run.worker import work
    except ImportError as error:
        return f"{worker} cannot import textons ({error}); {advice}", []
    return "", work(task, order, worker)


def python_version() -> str:
    """The part of the version that a task's bytecode depends on."""
    return f"{sys.version_info.major}.{sys.version_info.minor}"
