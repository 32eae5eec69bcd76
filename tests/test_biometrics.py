import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import product

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from made_up_hands import palm, palms, write_manifest

from textons import DataError, ImageError, ModelFileError, OutputError, ParameterError
from textons._core.blocks import FeatureSet
from textons._io.images.picture import open_picture
from textons._store.gallery_file import GalleryFile
from textons.biometrics import Gallery, Matcher, Samples, evaluate, load_matcher, load_subjects
from textons.biometrics.cues import FisherCue
from textons.biometrics.enrolled import Enrolled, fuse
from textons.classifiers import NearestSubspace
from textons.cli import main
from textons.features.pooled_sift import PooledSIFT

pytestmark = pytest.mark.filterwarnings(
    "ignore:(The fit has too few|Closed set|Nobody has|One hand)"
)

RATE = 0.02


@pytest.fixture(scope="module")
def matcher():
    return Matcher().fit(palms(range(12)))


@pytest.fixture(scope="module")
def codes():
    return Matcher("compcode").fit(palms(range(40), noise={"right": 0.7}))


@pytest.fixture(scope="module")
def first_gallery(tmp_path_factory, matcher):
    path = tmp_path_factory.mktemp("gallery") / "people.db"
    assert Gallery(path, matcher).enrol(palms(range(100, 108), shots=range(2))) == 32
    return path


@pytest.fixture
def path(tmp_path, first_gallery):
    return shutil.copy(first_gallery, tmp_path / "people #1?.db")


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["biometric", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_people_are_identified_and_strangers_are_not(path):
    gallery = Gallery(path)
    for traits in ("right", None):
        found = gallery.identify([palm(103, "right", 5)], traits, top=3, false_match_rate=RATE)
        assert found.subject == "p103"
        assert [one.match for one in found.candidates] == [True, False, False]
    assert gallery.identify([palm(999, "right", 5)], "right", 5, RATE).subject is None
    assert gallery.identify([palm(103, "right", 5)], "left", 5, RATE).subject is None


def test_verification_reports_its_threshold_and_a_search_needs_a_higher_one(path):
    gallery, probe = Gallery(path), [palm(101, "left", 7)]
    own, other = (gallery.verify(name, probe, "left", RATE) for name in ("p101", "p102"))
    assert own.match and other.score < other.threshold == own.threshold < own.score
    assert (own.false_match_rate, own.extrapolated) == (RATE, False)
    searched = gallery.identify(probe, "left", false_match_rate=RATE).candidates[0]
    assert searched.score == pytest.approx(own.score)
    assert searched.threshold > own.threshold and searched.extrapolated


def test_a_rate_beyond_the_data_is_refused_with_the_smallest(path):
    gallery, probe = Gallery(path), [palm(101, "left", 7)]
    # 24 hands make 276 pairs, 12 of them within one person.
    with pytest.raises(ParameterError, match=r"264 impostor pairs.* 0\.0114\."):
        gallery.verify("p101", probe, "left", 0.01)
    assert gallery.verify("p101", probe, "left", 0.0114).match
    with pytest.raises(ParameterError, match=r"rate of 0\.001 cannot.*--false-match-rate"):
        gallery.verify("p101", probe, "left")
    with pytest.raises(ParameterError, match=r"rate of 0\.001 cannot"):
        gallery.identify(probe, "left")


@pytest.mark.parametrize("enrolled_shots", [1, 4, 9])
def test_strangers_match_no_more_often_than_asked(codes, enrolled_shots):
    people, traits = palms(range(100, 120), shots=range(enrolled_shots)), ["left", "right"]
    templates = codes.templates(people.images, people.traits.tolist())
    enrolled, comparer = (
        Enrolled(codes, people.subjects, people.traits, templates),
        codes.comparer(""),
    )
    probes = [[comparer.template(palm(p, trait, 0)) for p in range(200, 240)] for trait in traits]
    scores = np.array(
        [
            enrolled.trait_scores(t, comparer.stack(own))
            for t, own in zip(traits, probes, strict=True)
        ]
    )
    alone = np.mean(scores[0] > enrolled.threshold(0, traits[:1], 0.05)[0])
    fused = np.mean(fuse(codes, traits, scores) > enrolled.threshold(0, traits, 0.05)[0])
    assert alone < 0.08 and fused < 0.08


def test_the_better_trait_weighs_more_and_a_missing_one_is_left_out(codes, tmp_path):
    assert codes.weights_[0] > 1.3 * codes.weights_[1]
    gallery = Gallery(tmp_path / "gallery", codes)
    gallery.enrol(palms([100], shots=[0]))
    gallery.enrol(palms([101], ["left"], shots=[0]))
    for person, used in ((100, ("left", "right")), (101, ("left",))):
        images = [palm(person, "left", 3), palm(person, "right", 3)]
        best = gallery.identify(images, ["left", "right"]).candidates[0]
        assert (best.subject, best.match, best.traits) == (f"p{person}", True, used)
    assert best.score == pytest.approx(gallery.verify("p101", images[:1], "left").score)
    with pytest.raises(DataError, match="not enrolled any trait"):
        gallery.verify("p101", images[1:], "right")


def test_a_shortlist_keeps_the_best_candidates_score(matcher):
    people = palms(range(100, 130), ["left"], range(3))
    enrolled = Enrolled(
        matcher, people.subjects, people.traits, matcher.templates(people.images, people.traits)
    )
    attempt = {
        "left": matcher.comparer("left").stack(matcher.templates([palm(117, "left", 9)], [""]))
    }
    assert enrolled.search(attempt, RATE, 1, shortlist=3) == enrolled.search(attempt, RATE, 1)


def test_a_saved_matcher_scores_alike_whatever_the_jobs(matcher, tmp_path):
    matcher.save(tmp_path / "a")
    Matcher(n_jobs=1).fit(palms(range(12))).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    references, probes = ([palm(p, "left", shot) for p in range(50, 54)] for shot in (0, 1))
    scores = load_matcher(tmp_path / "a").scores(references, probes[:3])
    assert np.array_equal(scores, matcher.scores(references, probes)[:3])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]
    assert len(matcher.templates(probes, ["left"] * 4)[0]) == 13152


def test_normalisation_is_the_inverse_root_of_the_regularised_covariance():
    rng, hands = np.random.default_rng(0), np.arange(60) // 3
    rows = (rng.normal(size=(60, 8)) * np.arange(1, 9)).astype(np.float32)
    residuals = rows - rows.reshape(20, 3, 8).mean(axis=1)[hands]
    energies, axes = np.linalg.eigh(residuals.T @ residuals)
    expected = (rows - rows.mean(0)) @ axes / np.sqrt(energies + 0.3 * energies.mean()) @ axes.T
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    cue = FisherCue(PooledSIFT()).learn(rows, hands)
    np.testing.assert_allclose(cue.normalise(rows), expected, atol=1e-4)
    cosines = cue.pairwise(cue.pack(rows), cue.pack(rows))
    np.testing.assert_allclose(cosines, expected @ expected.T, atol=0.03)


def test_traits_may_have_methods_of_their_own():
    mixed = Matcher({"left": "compcode", "*": "lbp"}, classifier="subspace").fit(palms(range(5)))
    images = [palm(50, "right", shot) for shot in range(6)]
    scores = mixed.scores(images[:2], images[2:3], ["left", "right"], "right")
    assert scores[0, 0] == -np.inf < scores[0, 1]
    with pytest.raises(DataError, match="name the images' trait"):
        mixed.scores(images, images)

    comparer = mixed.comparer("right")
    (cue,), (templates, _) = comparer.cues_, comparer.stack(list(map(comparer.template, images)))
    features = FeatureSet.stack(
        cue.blocks_, [cue.extractor_.extract(open_picture(i)) for i in images]
    )
    rule = NearestSubspace(cue.penalty, cue.root).fit(features[:5], [0, 0, 0, 1, 1])
    found = cue.against_sets(templates[5:], templates, np.array([[0, 1, 2], [3, 4, -1]]))
    np.testing.assert_allclose(found, rule.score_rows(features[5:]), rtol=1e-3)


@pytest.mark.parametrize(
    ("parameters", "people", "message"),
    [
        ({"method": "iris"}, 4, "no method 'iris'"),
        ({"method": {"foot": "lbp"}}, 4, "no trait 'foot'"),
        ({"region": "middle"}, 4, "region cannot be"),
        ({"classifier": "subspace"}, 4, "only the nearest rule"),
        ({"settings": {"radius": 2}}, 4, "no settings"),
        ({"method": "compcode"}, 3, "at least 4 people"),
    ],
)
def test_a_fit_that_cannot_work_says_why(parameters, people, message):
    with pytest.raises((ParameterError, DataError), match=message):
        Matcher(**parameters).fit(palms(range(people)))


def test_one_image_a_person_without_traits_is_enough(tmp_path):
    few = Matcher().fit(Samples([palm(p, "left", 0) for p in range(4)], range(4)))
    gallery = Gallery(tmp_path / "gallery", few)
    gallery.enrol(palms([100, 101], shots=[0]))
    assert gallery.identify([palm(101, "left", 1)], "left", 5, 0.5).subject == "p101"


def test_enrolment_is_all_or_nothing_and_can_be_repeated(path):
    gallery, good = Gallery(path), palm(7, "left", 0)
    before = gallery.subjects()
    with pytest.raises(ImageError, match="blank"):
        gallery.enrol(Samples([good, np.zeros((64, 64), np.uint8)], "new", "left"))
    assert gallery.subjects() == before
    assert [gallery.enrol(Samples([good], "new", "left")) for _ in range(2)] == [1, 0]


@pytest.mark.skipif(os.name == "nt", reason="permissions are inherited from the folder")
def test_only_the_owner_can_read_a_gallery(first_gallery):
    assert first_gallery.stat().st_mode & 0o777 == 0o600


def test_removal_erases_the_bytes_and_is_seen_by_other_readers(path):
    reader, probe = Gallery(path), [palm(104, "left", 5)]
    assert reader.identify(probe, "left", 5, RATE).subject == "p104"
    pieces = [
        record.template[at : at + 24]
        for record in GalleryFile(path).records("p104")
        for at in range(0, 3400, 200)
    ]
    assert sum(piece in path.read_bytes() for piece in pieces) > 60
    assert Gallery(path).remove("p104") == 4
    content = path.read_bytes()
    assert not any(piece in content for piece in [b"p104left", *pieces])
    assert list(path.parent.iterdir()) == [path]
    assert reader.identify(probe, "left", 5, RATE).subject is None
    with pytest.raises(DataError, match="not enrolled"):
        reader.remove("p104")


def test_an_emptied_gallery_matches_nobody(codes, tmp_path):
    gallery = Gallery(tmp_path / "gallery", codes)
    gallery.enrol(palms([1]))
    gallery.remove("p1")
    assert gallery.identify([palm(1, "left", 0)]).candidates == []


def test_a_gallery_refuses_another_matcher(path, matcher, codes, tmp_path):
    Gallery(path, matcher)
    with pytest.raises(DataError, match="another matcher"):
        Gallery(path, codes)
    first, second = Gallery(tmp_path / "new", matcher), Gallery(tmp_path / "new", codes)
    first.enrol(palms([1]))
    with pytest.raises(DataError, match="another matcher"):
        second.enrol(palms([2]))


def test_enrolments_at_once_are_all_kept(codes, tmp_path):
    def enrol(person):
        return Gallery(tmp_path / "gallery", codes).enrol(palms([person], shots=[0]))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(enrol, range(6))) == [2] * 6
    assert len(Gallery(tmp_path / "gallery").subjects()) == 6


KILLED_WHILE_WRITING = """
import os, sys
from textons._store.gallery_file import GalleryFile, Record

def records():
    for number in range(3000):
        yield Record(f"new{number}", "left", os.urandom(3968))
    print("written", flush=True)
    sys.stdin.read()

GalleryFile(sys.argv[1]).add(records(), b"", lambda stored: None)
"""


def test_a_kill_during_enrolment_loses_nothing_earlier(path):
    before, size = GalleryFile(path).records(), path.stat().st_size
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"written"
        assert path.stat().st_size > size
        process.kill()
    assert GalleryFile(path).records() == before
    assert Gallery(path).verify("p100", [palm(100, "left", 5)], "left", RATE).match


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "newer textons"),
        ("PRAGMA application_id = 7", "not a textons gallery"),
        ("UPDATE templates SET template = x'00' WHERE id = 1", "checksum"),
        ("UPDATE matcher SET file = x'00'", "its matcher: damaged"),
        ("DROP TABLE templates", "cannot be read"),
    ],
)
def test_an_edited_gallery_is_a_named_error(path, statement, message):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(ModelFileError, match=message):
        Gallery(path).identify([palm(100, "left", 5)])


def test_other_files_are_neither_opened_nor_overwritten(codes, tmp_path):
    (tmp_path / "notes").write_text("not a database")
    with pytest.raises(ModelFileError, match="not a textons gallery"):
        Gallery(tmp_path / "notes", codes)
    with pytest.raises(ModelFileError, match="no such gallery"):
        Gallery(tmp_path / "missing")
    assert [file.name for file in tmp_path.iterdir()] == ["notes"]


def test_a_person_whose_templates_are_damaged_can_still_be_removed(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE templates SET template = x'00' WHERE subject = 'p100'")
    assert Gallery(path).remove("p100") == 4
    assert Gallery(path).identify([palm(101, "left", 5)], None, 5, RATE).subject == "p101"


def test_a_gallery_is_never_taken_for_a_matcher_or_replaced_by_one(path, codes, tmp_path):
    before, data = path.read_bytes(), write_manifest(tmp_path / "data", palms([1], shots=[0]))
    with pytest.raises(ModelFileError, match="a gallery, not a model or a matcher"):
        load_matcher(path)
    with pytest.raises(OutputError, match="is not a matcher"):
        codes.save(path)
    codes.save(saved := tmp_path / "matcher")
    for command in (["fit", data], ["scores", saved, data, data]):
        assert "it exists, and is not" in run(*command, "-o", path, status=1).stderr
    assert path.read_bytes() == before


def test_mix_ups_of_people_and_traits_are_pointed_out(path):
    gallery = Gallery(path)
    with pytest.warns(UserWarning, match="some match p101 and some p102"):
        gallery.identify([palm(101, "left", 5), palm(102, "left", 5)], "left", 5, RATE)
    gallery.enrol(Samples([palm(8, "left", 0)], "ada"))
    with pytest.raises(DataError, match="did you mean ada"):
        gallery.verify("Ada", [palm(100, "left", 5)])
    with pytest.warns(UserWarning, match="Ada and ada are enrolled as two people"):
        gallery.enrol(Samples([palm(7, "left", 0)], "Ada"))


def test_a_search_that_compares_nobody_says_so(codes, tmp_path):
    gallery = Gallery(tmp_path / "gallery", codes)
    gallery.enrol(palms([1], ["left"]))
    with pytest.warns(UserWarning, match="nobody has enrolled the trait 'right'"):
        assert gallery.identify([palm(1, "right", 0)], "right").subject is None


@pytest.fixture
def staff(tmp_path):
    for person, trait, visit in product((1, 2), ("left", "right"), (1, 2)):
        (folder := tmp_path / "staff" / f"p{person}" / trait / f"day{visit}").mkdir(parents=True)
        cv2.imwrite(str(folder / "1.png"), palm(person, trait, visit))
    return tmp_path / "staff"


def test_subfolders_name_traits_and_sessions_and_are_not_mixed_unnoticed(staff):
    found = load_subjects(staff, "trait/session")
    assert found.labels == ["p1"] * 4 + ["p2"] * 4
    assert found.column("trait") == ["left", "left", "right", "right"] * 2
    assert found.column("session") == ["day1", "day2"] * 4
    with pytest.raises(DataError, match="not in a folder such as"):
        load_subjects(staff / "p1", "trait/session")
    with pytest.warns(UserWarning, match="p1/left and p1/right are taken as one hand"):
        assert "trait" not in load_subjects(staff).columns
    (staff / "manifest.csv").touch()
    with pytest.warns(UserWarning, match="give that file instead"):
        load_subjects(staff)


def test_the_commands_enrol_from_folders_and_loose_images(staff, codes, tmp_path):
    codes.save(matcher := tmp_path / "matcher")
    gallery, photo = tmp_path / "gallery", tmp_path / "photo.png"
    run("enrol", gallery, staff, "--subfolders", "trait", "--matcher", matcher)
    cv2.imwrite(str(photo), palm(3, "left", 0))
    for loose in (photo, staff / "p1" / "left" / "day1"):
        assert "--subject NAME" in run("enrol", gallery, loose, status=2).stderr
    added = run("enrol", gallery, photo, "--subject", "ada", "--trait", "left")
    assert added.stdout == "Enrolled 1 image of ada\n"
    both = {"left": 2, "right": 2}
    assert Gallery(gallery).subjects() == {"ada": {"left": 1}, "p1": both, "p2": both}
    decision = run("verify", gallery, "ada", photo, "--false-match-rate", "2%", "--json").stdout
    assert json.loads(decision)["false_match_rate"] == 0.02
    several = write_manifest(tmp_path / "several", palms([1, 2], shots=[0]))
    assert "of one person" in run("verify", gallery, "p1", several, status=2).stderr


def test_evaluation_keeps_people_and_visits_apart():
    data = palms(range(16), noise={"right": 3})
    gaps = np.flatnonzero((data.subjects > "p5") & (data.traits == "right"))
    found = evaluate(data[np.delete(np.arange(len(data)), gaps)], Matcher("compcode"), fuse=True)
    assert (found.protocol, found.fitted_people, found.tested_people) == ("unseen people", 8, 8)
    left, right, fused = found.results[-3:]
    assert right.classes < left.classes == fused.classes == 8
    assert (fused.probes, fused.rank1, fused.eer) == (16, 1, 0)
    assert right.eer > 0.05 and found.across_visits


@pytest.mark.parametrize("closed_set", [False, True])
def test_evaluation_counts_refused_images_and_goes_on(closed_set):
    data = palms(range(8), ["left"])
    for person in range(8):
        data.images[4 * person + person % 4] = np.full((64, 64), 100 + person, np.uint8)
    with pytest.warns(UserWarning, match="4 images were refused and left out of the fit"):
        found = evaluate(data, Matcher("compcode", closed_set=closed_set))
    assert found.failure_to_acquire_rate == 0.25 and "blank" in found.refusals[0]
    assert found.results[0].rank1 == 1


def test_a_closed_set_and_a_single_visit_are_labelled():
    data = palms(range(3))
    images = [*data.images, data.images[0]]
    again = Samples(images, [*data.subjects, "p0"], [*data.traits, "left"])
    method = Matcher("vz-mr8", settings={"n_textons": 4, "stride": 2}, closed_set=True)
    with pytest.warns(UserWarning, match="repeat an earlier picture"):
        found = evaluate(again, method, identity="subject")
    assert (found.protocol, found.across_visits, len(found.notes)) == ("closed set", False, 3)
    assert (found.results[0].classes, found.results[0].probes) == (3, 12)
    assert found.results[0].false_match_rate is None


def test_the_commands_from_fit_to_remove(tmp_path):
    strangers = write_manifest(tmp_path / "fit", palms(range(8)))
    staff = write_manifest(tmp_path / "staff", palms(range(100, 103), shots=[0, 1]))
    attempt = write_manifest(tmp_path / "attempt", palms([101], shots=[5]))
    matcher, gallery = tmp_path / "matcher", tmp_path / "gallery"
    fitted = run("fit", strangers, "-o", matcher, "--method", "compcode", "--region", "left=whole")
    assert "will refuse to decide" in fitted.stderr
    rate = "--false-match-rate", "3%"
    assert "--matcher" in run("enrol", gallery, staff, status=1).stderr
    assert "12 images of 3 people" in run("enrol", gallery, staff, "--matcher", matcher).stdout
    assert json.loads(run("list", gallery, "--json").stdout)["p100"] == {"left": 2, "right": 2}
    assert run("identify", gallery, attempt, *rate).stdout.split()[5:7] == ["p101", "1"]
    assert run("verify", gallery, "p102", attempt, *rate).stdout.startswith("no match: score")
    decision = json.loads(run("verify", gallery, "p101", attempt, *rate, "--json").stdout)
    assert (decision["match"], decision["traits"]) == (True, ["left", "right"])
    refused = run("verify", gallery, "p101", attempt, status=2)
    assert "0.0268" in refused.stderr
    run("scores", matcher, staff, attempt, "-o", tmp_path / "scores.npz")
    with np.load(tmp_path / "scores.npz") as saved:
        assert (saved["scores"].argmax(axis=1) // 2).tolist() == [2, 3]
        assert (len(saved["probes"]), len(saved["references"])) == (2, 12)
    run("remove", gallery, "p101")
    assert run("identify", gallery, attempt.parent / "0.png", *rate).stdout == "no match\n"


def test_the_evaluate_command_prints_and_draws_its_figures(tmp_path):
    data = write_manifest(tmp_path / "data", palms(range(4), ["<b>", "right", "spare"]))
    options = ["--method", "compcode", "--closed-set", "--fuse", "--traits", "<b>,right"]
    found = json.loads(run("evaluate", data, *options, "--json").stdout)
    assert [result["classes"] for result in found["results"]] == [8, 8, 4, 4, 4]
    assert "closed set" in run("evaluate", data, *options, "--report", tmp_path / "a.html").stdout
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count('class="chart"') == 2 and "<b>" not in page and "&lt;b&gt;" in page
    assert "too few" in run("evaluate", data, status=1).stderr
