"""Names and labels stay text, in a spreadsheet and on a terminal."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from tqdm import tqdm

import textons
from textons.biometrics import load_subjects
from textons.cli import main
from textons.cli.streams import escaping_streams

# It would set the window's title and clear the screen.
NAME = "é\x1b]0;title\x07\x9b2J"
SHOWN = r"é\x1b]0;title\x07\x9b2J"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names and terminals")


@pytest.fixture
def here(tmp_path, monkeypatch, class_folders):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(class_folders, "photos")


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, color=True)


def on_a_terminal(*arguments):
    screen, terminal = os.openpty()
    command, shown = [sys.executable, "-m", "textons", *arguments], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    return shown.decode()


def test_a_subject_like_a_formula_stays_text_and_reads_back(here):
    Path("photos/brick").rename("photos/=1+1")
    Path("photos/grass").rename("photos/'@home")
    assert run("biometric", "crop", "photos", "--region", "whole", "-o", "crops").exit_code == 0
    with Path("crops/manifest.csv").open(newline="") as file:
        assert {row["subject"] for row in csv.DictReader(file)} == {"'=1+1", "''@home", "gravel"}
    assert set(load_subjects("crops/manifest.csv").labels) == {"=1+1", "'@home", "gravel"}


@posix_only
def test_results_and_errors_are_escaped_on_a_terminal_and_exact_in_a_pipe(here):
    Path("photos/brick").rename(f"photos/{NAME}")
    trained = run("train", "photos", "--method", "lbp", "-o", NAME)
    assert f"Saved {SHOWN}:" in trained.stdout
    command = "predict", NAME, f"photos/{NAME}/000.png"
    (row,) = csv.DictReader(io.StringIO(run(*command).stdout))
    assert (row["path"], row["label"]) == (command[-1], NAME)
    for output in [], ["-o", "/dev/stdout"]:
        shown = on_a_terminal(*command, f"{NAME}.png", *output)
        assert f"photos/{SHOWN}/000.png,{SHOWN}," in shown
        assert f"first {SHOWN}.png" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


def test_usage_errors_and_errors_in_python_are_escaped():
    assert SHOWN in run("inspect", "model", NAME).stderr
    with pytest.raises(textons.ModelFileError) as raised:
        textons.load(NAME)
    assert str(raised.value).startswith(SHOWN)


@posix_only
def test_a_warning_in_python_escapes_the_files_that_it_lists(here):
    shutil.copy("photos/brick/000.png", f"photos/{NAME}.png")
    with pytest.warns(UserWarning, match=re.escape(SHOWN)):
        textons.load_dataset("photos")


def test_warnings_and_any_other_line_are_escaped_but_a_progress_bar_moves(monkeypatch, capsys):
    @click.command()
    def speak():
        warnings.warn(NAME, stacklevel=1)
        print(f"{NAME}\rover", file=sys.stderr)

    monkeypatch.setattr(main, "get_command", lambda *_: speak)
    assert run("speak").stderr == f"Warning: {SHOWN}\n{SHOWN}\\rover\n"
    with escaping_streams():
        list(tqdm(range(2), "Counting"))
    assert capsys.readouterr().err.startswith("\rCounting")
