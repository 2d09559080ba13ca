import errno
from pathlib import Path

import pytest

from modeling_vanilla import UserError
from modeling_vanilla.atomic import UNFINISHED
from modeling_vanilla.folders import new_folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_folder_appears_only_when_it_is_complete(tmp_path):
    target = tmp_path / "runs" / "model"
    with new_folder(target) as folder:
        (folder / "weights").write_text("1")
        assert not target.exists()
    assert (names(target.parent), names(target)) == (["model"], ["weights"])


def test_an_empty_working_directory_is_filled_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with new_folder(".") as folder:
        (folder / "weights").write_text("1")
    assert names(Path()) == ["weights"]


@pytest.mark.parametrize("name", ["", "notes.txt", "notes.txt/model"])
def test_what_is_there_is_never_replaced(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match=tmp_path.name), new_folder(tmp_path / name):
        pass
    assert (names(tmp_path), (tmp_path / "notes.txt").read_text()) == (["notes.txt"], "mine")


def test_files_that_arrive_meanwhile_are_kept(tmp_path):
    with pytest.raises(UserError, match="already holds files"), new_folder(tmp_path) as folder:
        (folder / "weights").write_text("ours")
        (tmp_path / "weights").write_text("theirs")
    assert (tmp_path / "weights").read_text() == "theirs"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), UserError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failure_leaves_nothing(tmp_path, failure, raised):
    with pytest.raises(raised), new_folder(tmp_path / "model") as folder:
        (folder / "weights").write_text("half")
        raise failure
    assert names(tmp_path) == []


def test_what_a_killed_process_left_does_not_block_the_next(tmp_path):
    (tmp_path / f"{UNFINISHED}0").mkdir()
    with new_folder(tmp_path) as folder:
        (folder / "weights").write_text("1")
    assert "weights" in names(tmp_path)
