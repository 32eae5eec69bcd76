import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import write_folders

from textons._run import journal, runner
from textons.cli import main

FEATURES = "features", "photos", "--method", "lbp"
PREDICT = "predict", "model", "photos"
JOURNAL = Path("out.csv" + journal.SUFFIX)

# The command, which signals itself as it opens its eighth image.
SIGNALLED = """
import os, sys
from textons.cli import main
from textons._run import journal
from textons._run import runner

def open_or_stop(path, open_picture=runner.open_picture):
    if path.endswith("007.png"):
        os.kill(os.getpid(), int(sys.argv[1]))
    return open_picture(path)

runner.open_picture, journal.COMMIT_SECONDS = open_or_stop, 0
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def folder(class_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(class_folders, "photos")
    CliRunner().invoke(main, ["train", "photos", "--method", "lbp", "-o", "model"])


@pytest.fixture
def run(monkeypatch):
    """Runs a command, calling `then` at its eighth image. `opened` lists the images' numbers."""
    open_picture = runner.open_picture

    def invoke(*arguments, output="out.csv", then=None):
        opened = []

        def spy(source):
            opened.append(int(Path(getattr(source, "image", source)).stem))
            if then and len(opened) == 8:
                then()
            return open_picture(source)

        monkeypatch.setattr(runner, "open_picture", spy)
        done = CliRunner().invoke(main, [*arguments, "-o", output, "--jobs", "1", "--quiet"])
        done.opened = opened
        return done

    return invoke


def interrupt():
    raise KeyboardInterrupt


def assert_as_if_uninterrupted(run, *arguments, output="out.csv"):
    resumed = Path(output).read_bytes()
    assert len(run(*arguments, output=output).opened) >= 12
    assert Path(output).read_bytes() == resumed
    assert not [path for path in Path().iterdir() if "resume" in path.name or path.name[0] == "."]


@pytest.mark.parametrize(
    ("command", "output"), [(FEATURES, "out.csv"), (FEATURES, "out.npz"), (PREDICT, "out.csv")]
)
def test_the_same_command_goes_on(run, command, output):
    run(*command, output=output)
    older = Path(output).stat()
    stopped = run(*command, output=output, then=interrupt)
    assert "Stopped with 7 of 12 images done. Run the same command" in stopped.stderr
    assert Path(output).stat().st_ctime_ns == older.st_ctime_ns
    resumed = run(*command, output=output)
    assert "Resuming: 7 of 12" in resumed.stderr
    assert (resumed.exit_code, resumed.opened) == (0, [7, 8, 9, 10, 11])
    assert_as_if_uninterrupted(run, *command, output=output)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_run_goes_on(run, name):
    number = getattr(signal, name)
    command = [sys.executable, "-c", SIGNALLED, str(int(number)), *PREDICT, "-o", "out.csv"]
    killed = subprocess.run([*command, "--jobs", "1"], capture_output=True, text=True)
    assert killed.returncode in (-number, 128 + number)
    assert ("Stopped with 7" in killed.stderr) == (name == "SIGTERM")
    assert not Path("out.csv").exists()
    assert run(*PREDICT).opened == [7, 8, 9, 10, 11]
    assert_as_if_uninterrupted(run, *PREDICT)


def test_changed_and_failed_images_are_done_again(run, training):
    write_folders(Path("masks"), [np.full((64, 64), 255, np.uint8)] * 12, training[1])
    command = *FEATURES, "--masks", "masks"
    broken, edited = Path("photos/brick/001.png"), Path("photos/brick/002.png")
    broken.write_bytes(b"")
    run(*command, then=interrupt)
    before = edited.stat()
    cv2.imwrite(str(edited), training[0][2][::-1])
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    cv2.imwrite("masks/grass/004.png", np.tri(64, dtype=np.uint8) * 255)
    assert run(*command).opened == [1, 2, 4, 7, 8, 9, 10, 11]
    assert_as_if_uninterrupted(run, *command)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FEATURES, (*FEATURES, "--set", "radius=2", "--set", "points=8")),
        (FEATURES, ("features", "photos", "--method", "glcm")),
        (("features", "photos", "--model", "model"), PREDICT),
        (PREDICT, (*PREDICT, "--no-flag-unfamiliar")),
        (PREDICT, None),
    ],
)
def test_other_models_and_settings_start_again(run, first, second):
    run(*first, then=interrupt)
    if second is None:
        run("train", "photos", "--method", "glcm", output="model")
    done = run(*(second or first))
    assert (len(done.opened), "Starting again" in done.stderr) == (12, True)


def test_a_lost_heat_map_is_drawn_again(run):
    command = *PREDICT, "--heat-maps", "maps"
    run(*command, then=interrupt)
    Path("maps/0003-002.png").unlink()
    assert run(*command).opened == [2, 7, 8, 9, 10, 11]
    assert len(list(Path("maps").iterdir())) == 12


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:-9],
        lambda whole: whole[:-300] + bytes(9) + whole[-291:],
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole + b"torn",
        lambda whole: whole[::-1],
    ],
)
def test_a_damaged_journal_is_harmless(run, damage):
    run(*FEATURES, then=interrupt)
    JOURNAL.write_bytes(damage(JOURNAL.read_bytes()))
    assert run(*FEATURES).exit_code == 0
    assert_as_if_uninterrupted(run, *FEATURES)


def test_a_second_run_leaves_the_first_alone(run, monkeypatch):
    monkeypatch.setattr(journal, "COMMIT_SECONDS", 0)
    second = []

    def compete():
        second.append(run(*FEATURES))
        interrupt()

    run(*FEATURES, then=compete)
    assert (second[0].exit_code, second[0].opened) == (1, [])
    assert "another run is writing it" in second[0].stderr
    assert run(*FEATURES).opened == [7, 8, 9, 10, 11]
