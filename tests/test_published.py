import json
from pathlib import Path

import pytest
from click.testing import CliRunner


@pytest.fixture
def published(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from published import main

    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_runs_and_times_are_added_to_one_file(published, class_folders, tmp_path):
    common = class_folders, "-m", "gabor", "-o", tmp_path / "results.json"
    published("run", *common, "--sizes", "1,3", "--splits", 2)
    published("time", *common, "--images", 2)
    one, three, timing = json.loads((tmp_path / "results.json").read_text())
    assert (one["size"], three["size"], len(three["splits"])) == (1, 3, 2)
    assert min(three["splits"]) > 0.6
    assert timing["method"] == "gabor" and "seconds" in timing


def test_a_rerun_repeats_each_run_once(published, class_folders, tmp_path):
    first, again = tmp_path / "first.json", tmp_path / "again.json"
    common = class_folders, "-m", "lbp", "--splits", 2, "-o", first
    published("run", *common, "--sizes", "1,3")
    published("run", *common, "--sizes", "2", "--classifier", "ridge", "--set", "points=8")
    for _ in range(2):
        published("rerun", class_folders, first, "-o", again)
    old, new = ([r | {"at": 0} for r in json.loads(path.read_text())] for path in (first, again))
    assert new == old and len(new) == 3


def test_another_file_is_never_overwritten(published, class_folders, tmp_path):
    (other := tmp_path / "other.json").write_text('{"kept": 1}')
    assert "not a results file" in published("run", class_folders, "-o", other).output
    assert other.read_text() == '{"kept": 1}'


def test_the_page_keeps_its_prose_and_shows_the_latest_run(published, tmp_path):
    pytest.importorskip("matplotlib")
    run = {"data": "kth-tips", "method": "lbp", "classifier": "nearest", "settings": {}, "size": 40}
    records = [run | {"splits": [0.8, 0.9], "at": 2}, run | {"splits": [0.5], "at": 1}]
    records += [run | {"settings": {"n_kept": p}, "splits": [0.7], "at": 3} for p in "135"]
    (results := tmp_path / "results.json").write_text(json.dumps(records))
    (page := tmp_path / "page.md").write_text("# Mine\n\n")
    published("render", results, "--page", page)
    page.write_text(text := page.read_text("utf-8") + "After.\n", "utf-8")
    published("render", results, "--page", page)
    assert page.read_text("utf-8") == text
    assert "| `lbp` | nearest | 85.0 ±7.1 (93.6) | 2 |" in text
    assert "**Short:** `lbp` (nearest) by 8.6." in text
    assert (tmp_path / "page" / "kth-tips-n_kept.svg").exists()
