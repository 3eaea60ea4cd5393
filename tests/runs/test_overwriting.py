import errno
from pathlib import Path

import pytest

from fewshot.errors import RunError, UsageError
from fewshot.runs.atomic import remove_partial_files
from fewshot.runs.overwriting import WRITTEN, publishing, require_replaceable, require_unedited

OUT = Path("out.csv")


def write(text, path=OUT, overwrite=False):
    require_replaceable(path, overwrite)
    with publishing(path, overwrite) as partial:
        partial.write_text(text)


def folder():
    return {path.name: path.read_text() for path in Path().iterdir() if path.name != WRITTEN}


def test_our_own_unchanged_file_is_replaced_and_keeps_its_permissions():
    write("ours 1")
    OUT.chmod(0o600)
    write("ours 2")
    assert (folder(), OUT.stat().st_mode & 0o777) == ({"out.csv": "ours 2"}, 0o600)


@pytest.mark.parametrize(("was_ours", "text"), [(True, "ours, corrected"), (False, "the user's")])
def test_an_edited_or_foreign_file_is_replaced_only_on_request(was_ours, text):
    if was_ours:
        write("ours")
    OUT.write_text(text)
    with pytest.raises(UsageError, match="overwrite=true"):
        write("ours 2")
    assert folder() == {"out.csv": text}
    write("ours 2", overwrite=True)
    assert folder() == {"out.csv": "ours 2"}


@pytest.mark.parametrize(("new", "kept"), [("ours 2", {"out.csv.old2": "ours 1"}), ("ours 1", {})])
def test_a_file_of_a_copied_run_is_kept_as_a_backup_unless_it_is_the_same(new, kept):
    OUT.write_text("ours 1")
    Path("out.csv.old1").write_text("an earlier backup")
    require_unedited(OUT, False, "run_dir")
    with publishing(OUT, overwrite=False) as partial:
        partial.write_text(new)
    assert folder() == {"out.csv": new, "out.csv.old1": "an earlier backup", **kept}


def test_an_edit_during_the_work_is_kept():
    write("ours")
    with publishing(OUT, overwrite=False) as partial:
        partial.write_text("ours 2")
        OUT.write_text("edited")
    assert folder() == {"out.csv": "ours 2", "out.csv.old1": "edited"}


def test_two_commands_at_once_leave_one_whole_file_that_is_still_ours():
    with publishing(OUT, overwrite=False) as first, first.open("w") as file:
        file.write("ours, the first")
        write("ours, the second")
        file.write(" to begin")
    assert folder() == {"out.csv": "ours, the first to begin"}
    write("ours 3")
    assert folder() == {"out.csv": "ours 3"}


def test_a_full_disk_leaves_the_old_file_and_names_it():
    write("ours")
    with pytest.raises(RunError, match=r"out\.csv: No space"), publishing(OUT, overwrite=False) as partial:
        partial.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert folder() == {"out.csv": "ours"}


def test_a_link_is_written_through():
    OUT.symlink_to("real.csv")
    write("ours")
    assert (OUT.is_symlink(), Path("real.csv").read_text()) == (True, "ours")


def test_what_a_kill_leaves_is_removed_and_nothing_else():
    Path(".notes.partial").write_text("the user's")
    killed = publishing(OUT, overwrite=False)
    killed.__enter__().write_text("half")
    remove_partial_files(Path())
    assert folder() == {".notes.partial": "the user's"}
