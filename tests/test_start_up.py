import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import textons


@pytest.fixture
def install(tmp_path):
    """A copy of the package in which nothing has been compiled, and nothing can be stored.

    Permissions do not stop root, so a file stands wherever a cache folder would go.
    """
    copy = tmp_path / "site" / "textons"
    shutil.copytree(
        Path(textons.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in copy.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    return copy.parent


def export(install, home, images):
    """Run a command that needs two kernels; return its lines on standard error and its features."""
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(install), "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    output = install.parent / "features.npz"
    command = [sys.executable, "-m", "textons", "features", images, "--method", "lbp"]
    done = subprocess.run([*command, "-o", output], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr, np.load(output)["features"]


def test_classifying_loads_nothing_that_only_training_or_an_extra_needs():
    script = "import sys, textons.classification.classifier; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "textons.classifiers.svm" in loaded
    assert not loaded & {"sklearn.svm", "sklearn.cluster", "skimage", "torch", "distributed"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ignores HOME")
def test_a_read_only_install_compiles_into_the_users_cache_or_else_every_time(
    install, class_folders, tmp_path
):
    (no_home := tmp_path / "no-home").touch()
    homes = no_home, tmp_path / "home", tmp_path / "home"
    (never, first, second), rows = zip(
        *(export(install, h, class_folders) for h in homes), strict=True
    )
    assert [text.count("Compiling") for text in (never, first, second)] == [1, 1, 0]
    assert ["NUMBA_CACHE_DIR" in text for text in (never, first)] == [True, False]
    np.testing.assert_allclose(rows[0].sum(axis=1), 3, rtol=1e-5)
    np.testing.assert_array_equal(rows[1:], rows[:2])
