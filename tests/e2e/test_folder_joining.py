"""A directory that comes to a space late, or comes back to it, undoes no delete and makes none."""

import shutil

import pytest
from devices import (
    SIZES,
    SPACE,
    Device,
    conflict_copies,
    flush,
    join,
    one_of_each_size,
    pair,
    settle,
    share,
)
from harness import content, eventually

OLD, MINE, THEIRS = (content(1000, seed) for seed in ("old", "mine", "theirs"))
LONG_AGO, FAR_AHEAD = 1_000_000_000, 4_000_000_000


# Joining with an old copy


def share_and_delete(cluster, deleted):
    """Returns the device, and a copy of its folder from before the delete."""
    a = share(cluster, "a")
    a.write_all({**deleted, "kept": OLD}, mtime=LONG_AGO)
    a.wait_for("kept")
    copy = cluster.dir / "copy"
    shutil.copytree(a.path, copy, ignore=shutil.ignore_patterns(".driftless"))
    for top in {key.split("/")[0] for key in deleted}:
        shutil.rmtree(a / top) if (a / top).is_dir() else (a / top).unlink()
    eventually(lambda: a.node.keys(SPACE) == ["kept"])
    return a, copy


@pytest.mark.parametrize("access", ["write", "read"])
def test_a_joiners_file_that_is_older_than_its_delete_goes_to_the_trash(cluster, access):
    deleted = one_of_each_size("old") | {"dir/sub/file": THEIRS}
    a, copy = share_and_delete(cluster, deleted)
    ticket = a.ticket if access == "write" else a.node.invite(SPACE)
    b = join(cluster, "b", a, path=copy, ticket=ticket)
    assert list(a.tree()) == list(b.tree()) == ["kept"]
    assert sorted(item["key"] for item in b.trash()) == sorted(deleted)
    assert b.joined["merging"] is True and b.folder()["outdated"] == len(deleted)

    b.node.run("trash", "restore", SPACE, "dir")
    flush(b, a)
    assert b.read("dir/sub/file") == THEIRS
    assert a.read("dir/sub/file") == (THEIRS if access == "write" else None)


def test_a_joiners_file_that_is_newer_than_the_delete_or_unknown_is_sent(cluster):
    a, copy = share_and_delete(cluster, {"dir/edited": OLD, "dir/unedited": OLD})
    b = Device(cluster.daemon("b"), {"dir/edited": MINE}, copy)
    b.write("dir/unknown", THEIRS, mtime=LONG_AGO)
    b = join(cluster, "b", a, node=b.node, path=copy)
    assert settle(a, b) == {"kept": OLD, "dir/edited": MINE, "dir/unknown": THEIRS}
    assert b.folder()["outdated"] == 1


def test_a_join_that_is_interrupted_still_undoes_no_delete(cluster):
    a, copy = share_and_delete(cluster, {"file": THEIRS})
    a.node.stop()
    b = join(cluster, "b", a, path=copy, wait=False)
    b.node.kill()
    b.node.start()
    a.node.start()
    assert settle(b, a) == {"kept": OLD}


def test_a_send_only_joiner_keeps_its_old_file(cluster):
    a, copy = share_and_delete(cluster, {"file": THEIRS})
    b = join(cluster, "b", a, "--send-only", path=copy)
    assert b.read("file") == THEIRS and b.trash() == []


def test_an_old_file_that_is_put_back_after_the_join_is_sent(cluster):
    a, copy = share_and_delete(cluster, {"file": THEIRS})
    b = join(cluster, "b", a, files={"mine": MINE})
    shutil.copy2(copy / "file", b / "file")
    assert settle(b, a) == {"kept": OLD, "mine": MINE, "file": THEIRS}


def test_join_says_that_old_files_go_to_the_trash_only_if_there_are_files(cluster):
    a = share(cluster, "a", {"file": OLD})
    for name, files in (("full", {"mine": MINE}), ("empty", {})):
        device = Device(cluster.daemon(name), files)
        result = device.node.run("join", a.ticket, device.path)
        assert (b"trash" in result.stdout + result.stderr) == bool(files)
    assert not join(cluster, "b", a, wait=False).joined.get("merging")


# Adding a directory again


def remove_folder(device):
    device.node.run("folder", "rm", SPACE)


def lose_marker(device):
    shutil.rmtree(device / ".driftless")
    eventually(lambda: device.folder()["state"] == "paused")


each_parting = pytest.mark.parametrize("part", [remove_folder, lose_marker])


def add_again(device):
    """The node has the peer's changes by now, and has been restarted."""
    device.restart()
    device.node.run("folder", "add", SPACE, device.path)


@each_parting
def test_adding_a_folder_again_applies_the_peers_deletes(cluster, part):
    a, b = pair(cluster, {"kept": OLD})
    # Only the records can tell that these files were there before their deletes.
    a.write_all(one_of_each_size("old", "dir/"), mtime=FAR_AHEAD)
    flush(a, b)
    part(b)
    shutil.rmtree(a / "dir")
    eventually(lambda: b.node.keys(SPACE) == ["kept"])
    add_again(b)
    settle(b, a)
    assert list(a.tree()) == ["kept"] and len(b.trash()) == len(SIZES)


@each_parting
def test_adding_a_folder_again_brings_back_the_files_that_went_missing(cluster, part):
    files = one_of_each_size("old", "dir/") | {"file": OLD, "kept": MINE}
    a, b = pair(cluster, files)
    part(b)
    shutil.rmtree(b / "dir")
    (b / "file").unlink()
    add_again(b)
    assert settle(b, a) == files and a.trash() == []

    (b / "file").unlink()
    assert "file" not in settle(b, a)


@each_parting
def test_adding_a_folder_again_copies_only_files_that_both_sides_edited(cluster, part):
    old = one_of_each_size("old", "mine/") | one_of_each_size("older", "theirs/")
    mine, theirs = one_of_each_size("mine", "mine/"), one_of_each_size("theirs", "theirs/")
    a, b = pair(cluster, {**old, "both": OLD, "deleted": OLD})
    part(b)
    b.write_all({**mine, "both": MINE, "deleted": MINE})
    a.write_all({**theirs, "both": THEIRS})
    (a / "deleted").unlink()
    a.node.wait(SPACE, "--key", "both")
    eventually(lambda: not b.has_sent("deleted"))
    add_again(b)

    files = settle(b, a)
    copies = list(conflict_copies(files))
    assert [key.partition(".")[0] for key in copies] == ["both"]
    assert {files.pop("both"), files.pop(copies[0])} == {MINE, THEIRS}
    assert files == {**mine, **theirs, "deleted": MINE}


@each_parting
def test_adding_a_folder_again_takes_no_older_version_for_an_edit(cluster, part):
    a, b = pair(cluster, {"file": THEIRS})
    part(b)
    b.write("file", OLD, mtime=LONG_AGO)
    add_again(b)
    files = settle(b, a)
    (copy,) = conflict_copies(files)
    assert files == {"file": THEIRS, copy: OLD}


def test_adding_a_folder_again_before_the_peers_changes_arrive_applies_them(cluster):
    a, b = pair(cluster, {"deleted": OLD, "edited": OLD})
    b.disconnect()
    remove_folder(b)
    a.write("edited", THEIRS)
    (a / "deleted").unlink()
    eventually(lambda: a.node.keys(SPACE) == ["edited"])
    add_again(b)
    b.reconnect()
    assert settle(b, a) == {"edited": THEIRS}


def test_a_clean_that_takes_files_and_then_the_marker_deletes_nothing(cluster):
    files = {".config": OLD, "tracked": MINE, "untracked/file": THEIRS}
    a, b = pair(cluster, files)
    b.node.stop()
    (b / ".config").unlink()
    shutil.rmtree(b / ".driftless")
    shutil.rmtree(b / "untracked")
    b.node.start()
    assert "folder add" in b.node.error("wait", SPACE, code=4)["message"]
    b.node.run("folder", "add", SPACE, b.path)
    assert settle(b, a) == files and a.trash() == []


def test_the_records_of_a_removed_folder_do_not_apply_to_another_directory(cluster):
    a, b = pair(cluster, {"file": OLD, "both": THEIRS})
    remove_folder(b)
    other = Device(b.node, path=cluster.dir / "other")
    other.write("both", MINE, mtime=LONG_AGO)
    other.node.run("folder", "add", SPACE, other.path)
    files = settle(other, a)
    (copy,) = conflict_copies(files)
    assert files == {"file": OLD, "both": THEIRS, copy: MINE}
