import errno
import os
import stat
import subprocess
import sys

import pytest

from textons._core.errors import OutputError
from textons._io.outputs.kinds import OutputKind
from textons._io.outputs.writing import atomic_write, check_writable, plain_text, spreadsheet_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
TEXT = OutputKind("text", lambda _: True)


def write(path, text, **options):
    with atomic_write(path, TEXT, **options) as temporary:
        temporary.write_text(text)


def test_the_target_changes_only_when_the_block_ends(tmp_path):
    target = tmp_path / "features.npz"
    target.write_text("old")
    with atomic_write(target, TEXT) as temporary:
        assert (temporary.parents[1], temporary.suffix) == (tmp_path.resolve(), ".npz")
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
    with pytest.raises(raised, match=message), atomic_write(target, TEXT) as temporary:
        temporary.write_text("half")
        raise failure
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


@posix_only
@pytest.mark.parametrize(("private", "mode"), [(False, 0o640), (True, 0o600)])
def test_permissions_hold_even_if_the_writer_changes_them(tmp_path, private, mode):
    previous = os.umask(0o027)
    try:
        with atomic_write(tmp_path / "out", TEXT, private=private) as temporary:
            assert stat.S_IMODE(temporary.stat().st_mode) == mode
            temporary.chmod(0o666)
    finally:
        os.umask(previous)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == mode


@posix_only
@pytest.mark.parametrize(
    ("before", "private", "after"),
    [(0o600, False, 0o600), (0o664, False, 0o664), (0o644, True, 0o600)],
)
def test_the_replaced_files_mode_is_kept_unless_the_output_is_private(
    tmp_path, before, private, after
):
    (target := tmp_path / "out").write_text("old")
    target.chmod(before)
    with atomic_write(target, TEXT, private=private) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert stat.S_IMODE(target.stat().st_mode) == after


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs to change groups")
def test_the_replaced_files_group_is_kept(tmp_path):
    (target := tmp_path / "out").write_text("old")
    os.chown(target, -1, 4321)
    write(target, "new")
    assert target.stat().st_gid == 4321


def test_a_killed_writers_files_are_cleared_by_the_next_save_and_a_live_ones_never(tmp_path):
    script = (
        "from textons._io.outputs.writing import atomic_write\n"
        "from textons._io.outputs.kinds import NEW_FILE\n"
        "with atomic_write('killed', NEW_FILE) as path:\n"
        "    path.write_text('half')\n"
        "    path.with_name('.of-a-library').write_text('half')\n"
        "    print(flush=True)\n"
        "    input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        write(tmp_path / "other", "first")
        assert [path.read_text() for path in tmp_path.glob(".*/output")] == ["half"]
        writer.kill()
        writer.wait()
    write(tmp_path / "other", "second")
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_a_writer_in_the_same_process_is_left_alone(tmp_path):
    with atomic_write(tmp_path / "outer", TEXT) as temporary:
        temporary.write_text("whole")
        write(tmp_path / "inner", "rows")
    assert (tmp_path / "outer").read_text() == "whole"


def test_a_partial_file_with_no_lock_is_cleared_only_once_it_is_old(tmp_path):
    old, fresh = (f".partial-{digit * 16}.csv" for digit in "ab")
    for name in (old, fresh, ".partial-notes"):
        (tmp_path / name).write_text("half")
        if name != fresh:
            os.utime(tmp_path / name, (0, 0))
    write(tmp_path / "out", "new")
    assert {path.name for path in tmp_path.iterdir()} == {fresh, ".partial-notes", "out"}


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
        "from textons._io.outputs.writing import atomic_write\n"
        "from textons._io.outputs.kinds import NEW_FILE\n"
        "print('before')\n"
        "with atomic_write('/dev/stdout', NEW_FILE) as path: path.write_text('rows\\n')\n"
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


@pytest.mark.parametrize("value", ["=1+1", "'=1+1", "''@", "'tis", "'", "-5", "'-5", "-a", ""])
def test_a_cell_reads_back_as_its_value(value):
    assert plain_text(spreadsheet_text(value)) == value
