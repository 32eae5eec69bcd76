import errno
import os
import stat
import subprocess
import sys

import pytest

from textons._core.errors import OutputError
from textons.io.outputs import atomic_write, check_writable, spreadsheet_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, text, **options):
    with atomic_write(path, **options) as temporary:
        temporary.write_text(text)


def test_the_target_changes_only_when_the_block_ends(tmp_path):
    target = tmp_path / "features.npz"
    target.write_text("old")
    with atomic_write(target) as temporary:
        assert (temporary.parent, temporary.suffix) == (tmp_path.resolve(), ".npz")
        temporary.write_text("new")
        assert target.read_text() == "old"
    assert target.read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left"), OutputError, "model.textons: No space left"),
    ],
)
def test_a_failure_keeps_the_previous_file(tmp_path, failure, raised, message):
    target = tmp_path / "model.textons"
    target.write_text("old")
    with pytest.raises(raised, match=message), atomic_write(target) as temporary:
        temporary.write_text("half")
        raise failure
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@posix_only
@pytest.mark.parametrize(("private", "mode"), [(False, 0o640), (True, 0o600)])
def test_permissions_hold_even_if_the_writer_changes_them(tmp_path, private, mode):
    previous = os.umask(0o027)
    try:
        with atomic_write(tmp_path / "out", private=private) as temporary:
            assert stat.S_IMODE(temporary.stat().st_mode) == mode
            temporary.chmod(0o666)
    finally:
        os.umask(previous)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == mode


@posix_only
def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


@posix_only
def test_a_pipe_receives_the_bytes(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe, "rows")
        assert reader.read() == "rows"
    assert pipe.is_fifo()


@posix_only
def test_redirected_standard_output_keeps_its_order(tmp_path):
    script = (
        "from textons.io.outputs import atomic_write\n"
        "print('before')\n"
        "with atomic_write('/dev/stdout') as path: path.write_text('rows\\n')\n"
        "print('after')"
    )
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "before\nrows\nafter\n"


def test_check_writable_names_the_cause_and_leaves_nothing(tmp_path):
    check_writable(tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())
    with pytest.raises(OutputError, match="missing does not exist"):
        check_writable(tmp_path / "missing" / "out.csv")
    for folder in (tmp_path, f"{tmp_path}/new/"):
        with pytest.raises(OutputError, match="is a folder"):
            check_writable(folder)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="permissions do not apply")
def test_a_read_only_folder_is_refused(tmp_path):
    (tmp_path / "locked").mkdir(0o500)
    with pytest.raises(OutputError, match="Permission denied"):
        check_writable(tmp_path / "locked" / "out.csv")


@pytest.mark.parametrize("value", ["=1+1", "+1", "-1+1", "@sum", "\tx", "\rx", " =1", "-5\n=1"])
def test_formulas_are_quoted(value):
    assert spreadsheet_text(value) == f"'{value}"


@pytest.mark.parametrize("value", ["", "oak", "a=b", "-5", "-0.25", "01"])
def test_harmless_text_is_unchanged(value):
    assert spreadsheet_text(value) == value
