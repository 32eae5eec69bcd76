import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from textons import OutputError
from textons._store.gallery_file import GalleryFile, Record, sqlite_uri
from textons.biometrics import Gallery

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@contextmanager
def files_limited_to(size):
    """As on a full disk, no file can be written beyond this size."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def gallery(tmp_path):
    file = GalleryFile(tmp_path / "people #1?.db")
    file.add([Record(name, "", name.encode()) for name in ("ann", "bo")], b"m" * 500_000, print)
    return file


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\my people.db"), "file:////server/share/my%20people.db"),
        (PureWindowsPath(r"C:\data\100%.db"), "file:///C:/data/100%25.db"),
        (PurePosixPath("/data/who?#.db"), "file:///data/who%3F%23.db"),
    ],
)
def test_a_path_becomes_a_uri_with_no_host(path, uri):
    assert sqlite_uri(path) == uri


@posix_only
def test_sqlite_opens_the_uri_of_a_share(gallery):
    # POSIX reads the two leading slashes as one, so the "server" is a local folder.
    share = PureWindowsPath(f"/{gallery.path}")
    assert share.drive.startswith("\\\\")
    with closing(sqlite3.connect(f"{sqlite_uri(share)}?mode=rw", uri=True)) as database:
        assert database.execute("SELECT count(*) FROM templates").fetchone() == (2,)


@posix_only
def test_a_full_disk_while_opening_or_removing_is_named(gallery):
    with files_limited_to(100), pytest.raises(OutputError, match=r"a temporary file .*TMPDIR"):
        Gallery(gallery.path)
    with files_limited_to(100), pytest.raises(OutputError, match=r"cannot write .*people"):
        gallery.erase("ann")
    assert [record.subject for record in gallery.records()] == ["ann", "bo"]


@posix_only
def test_a_removal_that_cannot_rebuild_the_file_says_so_and_can_be_repeated(gallery):
    with files_limited_to(gallery.path.stat().st_size), pytest.raises(OutputError) as raised:
        gallery.erase("ann")
    assert "ann is no longer enrolled" in str(raised.value)
    assert gallery.erase("ann") == 0
    assert b"ann" not in gallery.path.read_bytes()
    assert [record.subject for record in gallery.records()] == ["bo"]
