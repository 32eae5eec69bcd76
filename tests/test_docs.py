"""Run the examples of the README and the manual, each page in a folder of stand-in files."""

import re
import shlex
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from string import Template
from unittest import SkipTest

import pytest
from click.testing import CliRunner
from stand_ins import write_stand_ins
from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, PythonCodeBlockParser, SkipParser

from textons.cli import main
from textons.methods.presets import METHODS

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]

# The pages fit `auto` dozens of times, and what is checked is that they run.
LIGHT_SETTINGS = {"n_textons": 4, "n_dims": 8, "max_points": 100}


def run_commands(example):
    """Run a shell block in this process, since starting Python for each line would be slow."""
    variables = {}
    for line in example.parsed.replace("\\\n", "").splitlines():
        match shlex.split(Template(line).safe_substitute(variables), comments=True):
            case []:
                pass
            case ["textons", *arguments]:
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert result.exit_code == 0, f"{line}\n{result.output}"
            case [word] if "=" in word:
                variables.update([word.split("=", 1)])
            case _:
                pytest.fail(f"cannot run `{line}`; put <!-- skip: next --> above its block")


EXAMPLES = Sybil([PythonCodeBlockParser(), CodeBlockParser("sh", run_commands), SkipParser()])


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    root = tmp_path_factory.mktemp("stand-ins")
    write_stand_ins(root)
    return root


# Small stand-ins draw warnings, such as that a few people cannot support a low match rate.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, stand_ins, tmp_path, monkeypatch):
    light = tuple(LIGHT_SETTINGS.get(*setting) for setting in METHODS["auto"].settings.items())
    monkeypatch.setattr(METHODS["auto"].build, "__defaults__", light)
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "page"))
    document = EXAMPLES.parse(ROOT / page)
    document.namespace["missing"] = lambda module: find_spec(module) is None
    for example in document.examples():
        with suppress(SkipTest):
            example.evaluate()


@pytest.mark.parametrize("page", PAGES)
def test_source_files_that_a_page_names_exist(page):
    names = re.findall(r"\b\w+/[\w/]+\.py\b", (ROOT / page).read_text(encoding="utf-8"))
    folders = ROOT, ROOT / "src" / "textons"
    assert [name for name in names if not any((f / name).is_file() for f in folders)] == []
