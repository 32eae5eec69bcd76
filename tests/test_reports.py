import os
import re
import shlex
import shutil
import subprocess
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest
from click.testing import CliRunner
from conftest import crops

from textons.cli import main
from textons.report.charts import Axis, Series, line_chart
from textons.report.confusion import confusion_matrix
from textons.report.page import tag, write_page

LABELS = ("<script>alert(1)</script>", "\"'><img src=x>", "</title></svg>&amp; é")


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Both reports, of labels that hold markup and say nothing about the images."""
    root = tmp_path_factory.mktemp("site")
    rows = ["path\tlabel\tspecimen"]
    images = crops(5, side=48)[0]
    for number, image in enumerate([*images, images[0]]):
        cv2.imwrite(str(root / f"a&b {number}.png"), image)
        label = LABELS[number % 3].replace('"', '""')
        rows.append(f'a&b {number}.png\t"{label}"\t<b>{number}')
    (root / "data.tsv").write_text("\n".join(rows), "utf-8")
    common = root / "data.tsv", "--method", "vz-mr8", "--set", "n_textons=4", "--group-by=specimen"
    curve = "--method", "glcm", "--train-per-class", "1,3", "--repeats", 2, "--seed", 5
    printed = run("evaluate", *common, *curve, "--report", root / "evaluation.html")
    (root / "printed.txt").write_text(printed, "utf-8")
    run("train", *common, "--patches", "-o", root / "model")
    run("inspect", root / "model", "--report", root / "model.html")
    return root


@pytest.fixture
def browse(site, tmp_path):
    """Opens a page in Chromium, and returns its document, console lines and requests."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not on the PATH")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    def visit(name):
        flags = (
            "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom "
            "--disable-background-networking --disable-component-update --enable-logging=stderr"
        )
        options = flags.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        address = f"http://127.0.0.1:{server.server_port}/{name}"
        command = [browser, *options, f"--user-data-dir={tmp_path}", address]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
        return Page(done.stdout), re.findall(r":CONSOLE.*", done.stderr), requests

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield visit
        server.shutdown()


@pytest.mark.parametrize("name", ["evaluation.html", "model.html"])
def test_a_browser_shows_labels_as_text_and_asks_for_nothing(browse, name):
    page, console, requests = browse(name)
    assert (console, requests) == ([], [f"/{name}"])
    assert set(LABELS) <= {text.strip() for text in page.texts}
    assert "img" in page.tags
    assert not {"script", "b"} & set(page.tags)
    assert all(link.startswith("data:") for link in page.links)


def test_a_page_that_tried_a_request_would_be_stopped_and_noticed(browse, site):
    write_page(site / "faulty.html", "Faulty", tag("img", src="other.png"))
    _, console, requests = browse("faulty.html")
    assert ("Content Security Policy" in console[0], requests) == (True, ["/faulty.html"])


def test_the_report_has_every_part_and_its_command_repeats_the_run(site):
    texts = Page((site / "evaluation.html").read_text("utf-8")).texts
    parts = "Learning curve", "Confusion matrix", "Identical pictures: 1", "This image", "Nearest "
    assert {*parts, "Each group, weakest first"} <= set(texts)
    if os.name != "nt":
        (command,) = (text for text in texts if text.startswith("textons evaluate"))
        assert run(*shlex.split(command)[1:]) == (site / "printed.txt").read_text("utf-8")


def test_a_log_axis_spaces_decades_equally_and_holds_zero_at_its_edge():
    line = Series("errors", [0, 0.01, 0.1, 1], [0.0, 0.25, 0.5, 1.0])
    markup = line_chart([line], Axis("x", log=True), Axis("y", percent=True)).markup
    assert re.search(r'<polyline points="([^"]*)"', markup)[1] == "70,254 70,193 244,132 418,10"
    assert {"0.01", "0.1", "1", "0%", "100%"} <= set(Page(markup).texts)


def test_a_large_confusion_matrix_keeps_the_confused_classes():
    counts = [[int(row == column) for column in range(200)] for row in range(200)]
    counts[150][199] = 3
    texts = Page(confusion_matrix([f"c{n}" for n in range(200)], counts).markup).texts
    assert "c150 taken for c199: 3 of 4" in texts
    assert "c100" not in texts
