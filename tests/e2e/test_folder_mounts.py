"""Mounts inside a folder, and folders on file systems that cannot hold all that a space can."""

import os
import shutil
import subprocess

import pytest
from devices import LARGE, SPACE, flush, join, one_of_each_size, pair, settle, share
from harness import content, eventually

pytest_plugins = ["mounts"]

OLD, NEW, OTHER = (content(1000, seed) for seed in ("old", "new", "other"))


@pytest.fixture(params=["bind", "tmpfs"])
def mount(request, mounts, cluster):
    """Mounts an empty directory. A bind mount has the device number of the folder around it."""
    if request.param == "tmpfs":
        return mounts.tmpfs
    source = cluster.dir / "source"
    source.mkdir()
    return lambda point: mounts.bind(source, point)


def rescan(device, peer):
    """A mount makes no inotify event, but a daemon that starts looks at everything."""
    device.restart()
    flush(device, peer)


# Mounts inside a folder


def test_a_mount_is_skipped_and_unmounting_it_deletes_nothing(cluster, mounts, mount):
    a, b = pair(cluster, {"kept": OLD})
    (a / "point").mkdir()
    flush(a, b)
    mount(a / "point")
    a.write("point/mounted", NEW)
    rescan(a, b)
    seen, skipped = b.tree(), a.problems("skipped")

    mounts.unmount(a / "point")
    rescan(a, b)
    assert b.tree() == seen and b.trash() == []
    assert "mount" in skipped["point"] and b.contents() == {"kept": OLD}


def test_files_that_a_mount_hides_are_not_deleted(cluster, mounts, mount):
    files = one_of_each_size("old", "point/sub/")
    a, b = pair(cluster, files)
    mount(a / "point")
    rescan(a, b)
    assert b.contents() == files

    b.write("point/new", NEW)
    flush(b, a)
    assert os.listdir(a / "point") == []
    mounts.unmount(a / "point")
    rescan(a, b)
    assert settle(a, b) == {**files, "point/new": NEW} and b.trash() == []


def test_files_that_were_moved_to_a_mount_are_not_deleted_by_unmounting(cluster, mounts, mount):
    files = {"point/file": OLD, "point/sub/file": NEW}
    a, b = pair(cluster, files)
    a.node.stop()
    shutil.rmtree(a / "point")
    mount(a / "point")
    a.write_all(files)
    a.node.start()
    flush(a, b)

    mounts.unmount(a / "point")
    rescan(a, b)
    assert b.contents() == files and b.trash() == []


def test_a_directory_syncs_again_once_it_is_unmounted(cluster, mounts, mount):
    a, b = pair(cluster, {"point/file": OLD})
    mount(a / "point")
    rescan(a, b)
    mounts.unmount(a / "point")
    a.write("point/new", NEW)
    eventually(lambda: b.read("point/new") == NEW)
    assert settle(a, b) == {"point/file": OLD, "point/new": NEW} and a.problems() == {}


def test_a_file_that_is_mounted_over_another_is_skipped(cluster, mounts):
    a, b = pair(cluster, {"file": OLD})
    (cluster.dir / "outside").write_bytes(OTHER)
    mounts.bind(cluster.dir / "outside", a / "file")
    rescan(a, b)
    assert b.contents() == {"file": OLD} and "mount" in a.problems("skipped")["file"]


def test_unmounting_the_folder_itself_deletes_nothing(cluster, mounts, mount):
    a = share(cluster, "a", {"file": OLD})
    b = join(cluster, "b", a, path=mount(cluster.dir / "point"))
    mounts.unmount(b.path)
    assert "paused" in b.node.error("wait", SPACE, code=4)["message"]
    a.wait()
    assert a.contents() == {"file": OLD} and os.listdir(b.path) == []


def subvolume(*args):
    subprocess.run(["btrfs", "subvolume", *args], check=True, capture_output=True)


def test_a_btrfs_subvolume_syncs_both_ways_as_a_directory_does(cluster, btrfs):
    subvolume("create", btrfs / "sub")
    old, new = one_of_each_size("old", "sub/"), one_of_each_size("new", "sub/")
    a = share(cluster, "a", {**old, "outer": content(LARGE)}, path=btrfs)
    b = join(cluster, "b", a)
    assert b.contents() == {**old, "outer": content(LARGE)} and a.problems() == {}

    # No file can be renamed into a subvolume or out of it, nor so into the trash.
    b.write_all({**new, "sub/dir/added": OTHER})
    (b / "outer").rename(b / "sub/moved")
    assert settle(b, a) == {**new, "sub/dir/added": OTHER, "sub/moved": content(LARGE)}
    shutil.rmtree(b / "sub/dir")
    assert "sub/dir/added" not in settle(b, a)
    a.node.run("trash", "restore", SPACE, "sub")
    assert settle(a, b) == {**old, "sub/dir/added": OTHER, "sub/moved": content(LARGE)}


def test_files_in_two_subvolumes_are_not_confused_by_their_inode_numbers(cluster, btrfs):
    subvolume("create", btrfs / "one")
    a = share(cluster, "a", {"one/file": OLD}, path=btrfs)
    b = join(cluster, "b", a)
    subvolume("snapshot", a / "one", a / "two")
    assert settle(a, b) == {"one/file": OLD, "two/file": OLD}
    a.write("two/file", NEW)
    eventually(lambda: b.read("two/file") == NEW)
    assert settle(a, b) == {"one/file": OLD, "two/file": NEW}


# File systems of other operating systems

REFUSED_NAMES = {
    "exfat": ["a:b", "what?", "back\\slash", "new\nline"],
    "ntfs": ["a:b", "what?", "dot.", "space ", "aux", "con.txt"],
}
each_file_system = pytest.mark.parametrize("kind", REFUSED_NAMES)


def assert_changes_nothing(device, peer):
    """Neither now nor after a scan does the device write an entry."""
    entries = peer.node.ls(SPACE)
    flush(device, peer)
    rescan(device, peer)
    assert peer.node.ls(SPACE) == entries and peer.trash() == []


def share_with(cluster, path, files):
    """The joiner has yet to be waited for."""
    a = share(cluster, "a", files)
    a.wait_for(next(iter(files)))
    return a, join(cluster, "b", a, path=path, wait=False)


@each_file_system
def test_names_that_the_file_system_refuses_are_skipped(cluster, mounts, kind):
    refused = {name: content(1000, name) for name in REFUSED_NAMES[kind]}
    refused |= one_of_each_size("old", "*") | {"dir|name/inner": NEW}
    a, b = share_with(cluster, mounts.disk(kind), {**refused, "plain": OLD})
    assert_changes_nothing(b, a)
    assert b.contents() == {"plain": OLD} and a.contents() == {**refused, "plain": OLD}
    assert b.problems("skipped").keys() >= refused.keys()

    for number, key in enumerate(refused):
        (a / key).rename(a / str(number))
    (a / "dir|name").rmdir()
    flush(a, b)
    assert len(b.contents()) == len(refused) + 1
    assert b.contents() == a.contents() and b.problems() == {}


@each_file_system
def test_a_rename_to_a_name_that_the_file_system_refuses_loses_nothing(cluster, mounts, kind):
    a, b = share_with(cluster, mounts.disk(kind), {"file": content(LARGE)})
    flush(b, a)
    (a / "file").rename(a / "file?")
    a.wait()
    assert_changes_nothing(b, a)
    assert b.contents() == {} and list(b.problems("skipped")) == ["file?"]
    assert a.contents() == {"file?": content(LARGE)}


def test_names_that_the_file_system_alters_are_untouched_elsewhere(cluster, ntfs):
    files = {"README": OLD, "Photos/Summer.JPG": content(LARGE), "plain": NEW}
    a, b = share_with(cluster, ntfs, files)
    assert_changes_nothing(b, a)
    assert a.contents() == files
    for key, value in files.items():
        assert b.read(key) == value or key in b.problems("skipped")


def test_a_file_whose_name_the_file_system_alters_is_sent_once(cluster, ntfs):
    a, b = share_with(cluster, ntfs, {"plain": OLD})
    flush(b, a)
    b.write("Report", NEW)
    eventually(lambda: NEW in (a.read("Report"), a.read("report")))
    assert_changes_nothing(b, a)
    assert len(a.contents()) == 2


def test_symlinks_that_the_file_system_cannot_hold_are_skipped(cluster, exfat):
    a, b = share_with(cluster, exfat, {"file": OLD, "replaced": NEW})
    flush(b, a)
    (a / "link").symlink_to("file")
    (a / "replaced").unlink()
    (a / "replaced").symlink_to("file")
    a.wait()
    assert_changes_nothing(b, a)
    assert sorted(b.problems("skipped")) == ["link", "replaced"]
    assert a.tree()["link"] == a.tree()["replaced"] == ("symlink", "file")


@each_file_system
def test_modes_that_the_file_system_invents_are_not_sent(cluster, mounts, kind):
    a, b = share_with(cluster, mounts.disk(kind), {"text": OLD, "script": OLD, "old": OTHER})
    (a / "script").chmod(0o755)
    flush(a, b)
    assert b.tree()["text"] == ("executable", OLD)
    b.write_all({"text": NEW, "script": NEW, "added": NEW})
    (b / "old").rename(b / "renamed")
    flush(b, a)
    assert a.tree() == {
        "text": ("file", NEW),
        "script": ("executable", NEW),
        "added": ("file", NEW),
        "renamed": ("file", OTHER),
    }


def test_times_and_inodes_that_change_with_a_remount_are_not_sent(cluster, mounts, exfat):
    a, b = share_with(cluster, exfat, one_of_each_size("old"))
    a.write("odd-second", OLD, mtime=1_000_000_001.987)
    a.write("before-1980", OLD, mtime=1000)
    a.wait()
    entries = a.node.ls(SPACE)
    flush(b, a)
    b.node.stop()
    mounts.remount(exfat)
    b.node.start()
    flush(b, a)
    assert a.node.ls(SPACE) == entries and b.contents() == a.contents()
