"""Run the examples in the docstrings of the installed package."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import textons
from textons._core.stage import STAGES

PACKAGE = Path(textons.__file__).parent
# Only modules with examples are imported, since some others need an optional dependency.
MODULES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", MODULES)
def test_examples_print_what_they_show(name):
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    for tag in [tag for tag in STAGES if tag.startswith("example-")]:
        del STAGES[tag]
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    "package", ["descriptors", "dictionaries", "encoders", "classifiers", "features"]
)
def test_every_public_stage_has_an_example(package):
    module = import_module(f"textons.{package}")
    lacking = {name for name in module.__all__ if ">>> " not in getattr(module, name).__doc__}
    assert lacking <= {"CompetitiveCode"}
