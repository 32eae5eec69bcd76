import os
import random
from pathlib import Path

import numpy as np
import pytest

from textons._core.errors import DataError, ParameterError
from textons._io.datasets import manifests
from textons._io.datasets.dataset import find_images, load_dataset

CLEAN = "path,label,specimen\noak/1.png,01,a\noak/2.png,1,a\nelm/é 3.png,NA,b\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def manifest(content, name="list.csv"):
    touch(name)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def posix(paths):
    return [path and Path(path).as_posix() for path in paths]


def test_subfolders_are_classes_and_junk_is_ignored():
    wanted = ["d/01/deep/b.tif", "d/1/[é] a.JPG", "d/1/phone.heic", "d/None/x.png"]
    touch(*reversed(wanted), "d/.DS_Store", "d/README.md", "d/1/Thumbs.db", "d/1/._x.png")
    touch("d/__MACOSX/1/x.png", "d/.git/x.png", "d/1/.ipynb_checkpoints/x.png")
    data = load_dataset("d")
    assert posix(data.paths) == wanted
    assert data.labels == ["01", "1", "1", "None"]
    assert (len(data), data.images, data.groups) == (4, data.paths, None)


def test_a_folder_has_subjects_but_no_other_columns():
    touch("d/ann/1.png", "d/bob/1.png")
    assert load_dataset("d", label="subject").column("Subject") == ["ann", "bob"]
    with pytest.raises(DataError, match="no column 'species'"):
        load_dataset("d", label="species")
    with pytest.raises(DataError, match="no column 'specimen'"):
        load_dataset("d", group_by="specimen")


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        (["d/oak/1.png", "d/elm/notes.txt"], "d", "have no images.*\n  elm"),
        (["d/1.png"], "d", "one subfolder per class"),
        (["d/notes.txt"], "d", "no images in d"),
        (["a.png"], "a.png", "single image"),
        ([], "d", "does not exist"),
    ],
)
def test_unusable_layouts_are_named(files, source, message):
    touch(*files)
    with pytest.raises(DataError, match=message):
        load_dataset(source)


def test_loose_images_are_reported():
    touch("d/oak/1.png", "d/loose.png")
    with pytest.warns(UserWarning, match=r"loose\.png"):
        assert load_dataset("d").labels == ["oak"]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_links_are_followed_without_looping():
    touch("store/1.png", "d/elm/1.png")
    Path("d/oak").symlink_to("../store")
    Path("d/elm/2.png").symlink_to("../../store/1.png")
    Path("d/elm/up").symlink_to("../..")
    Path("d/again").symlink_to(".")
    Path("store/self").symlink_to(".")
    assert load_dataset("d").paths == ["d/elm/1.png", "d/elm/2.png", "d/oak/1.png"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Wood, by path\n,,\n" + CLEAN.replace("path,label", '"Path",LABEL'),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("elm", "\ufeffpath,label,specimen\nelm"),
    ],
)
def test_spreadsheet_manifests_equal_the_clean_one(content):
    data = load_dataset(manifest(content, "d/list.csv"), group_by="Specimen")
    assert posix(data.paths) == ["d/oak/1.png", "d/oak/2.png", "d/elm/é 3.png"]
    assert (data.labels, data.groups) == (["01", "1", "NA"], ["a", "a", "b"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 4: not UTF-8.*CSV UTF-8"),
        ("path,label".encode("utf-16-le"), "CSV UTF-8"),
        ("", "it is empty"),
        ("file,label\na.png,x", "'path' column.*file,label"),
        ("path,label\n", "lists no images"),
        ("path,species\na.png,x", "no column 'label'; its columns are: path, species"),
        ("path,label,Label\na.png,x,y", "two columns named 'label'"),
        ("title\npath,label\na.png,x\nb.png,", "line 4: 'label' is empty"),
        ("path,label\n,x", "line 2: 'path' is empty"),
        ("path,label\na,b.png,x", "line 2: more cells"),
        ('path,label\na.png,"x\nb.png,y', "line 2: .*double quotes"),
    ],
)
def test_bad_manifests_name_the_cause(content, message):
    with pytest.raises(DataError, match=message):
        load_dataset(manifest(content))


def test_manifest_size_is_limited(monkeypatch):
    monkeypatch.setattr(manifests, "MAX_MANIFEST_BYTES", 20)
    with pytest.raises(DataError, match="limit on manifests"):
        load_dataset(manifest(CLEAN))


def test_both_spellings_of_an_accent_are_one_label():
    data = load_dataset(manifest("path,label\na.png,h\u00eatre\nb.png,he\u0302tre"))
    assert data.labels == ["h\u00eatre"] * 2


def test_labels_that_differ_in_case_are_reported():
    with pytest.warns(UserWarning, match="'oak' and 'Oak'"):
        assert load_dataset(manifest("path,label\na.png,oak\nb.png,Oak")).labels == ["oak", "Oak"]


def test_mutated_manifests_give_rows_or_named_errors():
    generator = random.Random(0)
    pieces = [bytes([byte]) for byte in b',;\t"\r\n\0\xff\\/ .'] + [b"path", b"mask", b"C:/", b""]
    touch("masks/oak/1.png", "masks/oak/2.png", "masks/é 3.png")
    loaded = 0
    for attempt in range(500):
        content = bytearray(CLEAN.encode())
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(content))
            content[start : start + generator.randrange(4)] = generator.choice(pieces)
        try:
            data = load_dataset(manifest(bytes(content)), masks="masks" if attempt % 2 else None)
        except DataError:
            continue
        loaded += 1
        assert all(data.labels)
        assert {len(values) for values in (data.masks, *data.columns.values())} == {len(data)}
    assert loaded > 25


def test_a_subset_keeps_its_rows_together(tmp_path):
    other = tmp_path / "elsewhere" / "b.png"
    content = f"path,kind,mask,tree\na.png,x,m/a.png,1\n{other},y,,2\n"
    data = load_dataset(manifest(content, "d/list.csv"), label="kind", group_by="tree")
    part = data.subset(np.array([1, 0]))
    assert (part.labels, part.groups, part.column("TREE")) == (["y", "x"], ["2", "1"], ["2", "1"])
    assert part.images[0] == str(other)
    assert posix([part.images[1].image, part.images[1].mask]) == ["d/a.png", "d/m/a.png"]
    with pytest.raises(DataError, match="path, kind, mask, tree"):
        part.column("session")


@pytest.mark.parametrize(
    ("pattern", "groups"),
    [(r"^(s\d)_", ["s1", "s2"]), (r"day_.", ["day_a", "day_b"]), (r"_(.)/s(\d)", ["a/1", "b/2"])],
)
def test_a_pattern_finds_groups_in_paths_or_names(pattern, groups):
    touch("day_x/oak/day_a/s1_1.png", "day_x/oak/day_b/s2_1.png")
    assert load_dataset("day_x", group_pattern=pattern).groups == groups


def test_bad_patterns_are_named():
    touch("d/oak/s1.png", "d/oak/other.png")
    with pytest.raises(DataError, match=r"nothing in:\n  oak/other\.png$"):
        load_dataset("d", group_pattern=r"s\d")
    with pytest.raises(ParameterError, match="not valid"):
        load_dataset("d", group_pattern="(")
    with pytest.raises(ParameterError, match="not both"):
        load_dataset("d", group_pattern="s", group_by="tree")


def test_masks_match_by_relative_path_and_stem():
    touch("d/elm/1.jpg", "d/oak/1.jpg", "d/masks/elm/1.png", "d/masks/oak/1.tif")
    wanted = ["d/masks/elm/1.png", "d/masks/oak/1.tif"]
    listed = manifest("path\nd/elm/1.jpg\nd/oak/1.jpg")
    assert posix(load_dataset("d", masks="d/masks").masks) == wanted
    assert posix(find_images([listed], masks="d/masks").masks) == wanted
    assert posix(find_images(["d/elm", "d/oak/1.jpg"], masks="d/masks").masks) == wanted


def test_a_missing_mask_is_never_no_mask():
    touch("d/elm/1.png", "d/oak/1.png", "m/elm/1.png", "m/1.png")
    with pytest.raises(DataError, match=r"no mask for 1 of 2 images:\n.*oak"):
        load_dataset("d", masks="m")
    assert posix(find_images(["d"], masks="m").masks) == ["m/elm/1.png", "m/oak/1.png"]


def test_ambiguous_masks_are_refused():
    touch("elm/1.png", "oak/1.png", "oak/2.png", "m/1.png", "m/2.png", "m/2.tif")
    with pytest.raises(DataError, match="matches both"):
        find_images(["elm/1.png", "oak/1.png"], masks="m")
    with pytest.raises(DataError, match="more than one mask"):
        find_images(["oak/2.png"], masks="m")
    with pytest.raises(DataError, match="its own mask"):
        find_images(["oak"], masks="oak")


def test_find_images_keeps_the_input_order():
    touch("d/b.png", "d/a/z.png", "empty/notes.txt")
    data = find_images(["./gone.png", manifest("path,trait\ny.png,palm"), Path("d")])
    assert data.paths[0] == "./gone.png"
    assert posix(data.paths[1:]) == ["y.png", "d/a/z.png", "d/b.png"]
    assert (data.labels, data.column("trait")) == ([""] * 4, ["", "palm", "", ""])
    with pytest.raises(DataError, match="no images in empty"):
        find_images(["d", "empty"])


def test_a_mask_may_end_in_mask_unless_one_has_the_plain_name():
    for name in ("d/a.jpg", "d/b.jpg", "m/a_mask.png", "m/b.png", "m/b-MASK.png"):
        touch(name)
    assert posix(find_images("d", masks="m").masks) == ["m/a_mask.png", "m/b.png"]
