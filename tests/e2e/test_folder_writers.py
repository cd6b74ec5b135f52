"""Writes that make no event for a file's name: through maps, old descriptors and hard links."""

import contextlib
import mmap
import os

import pytest
from devices import (
    SPACE,
    each_size,
    flush,
    join,
    one_of_each_size,
    pair,
    settle,
    share,
    without,
)
from harness import content, eventually

pytest_plugins = ["mounts"]

OLD, NEW = (content(1000, seed) for seed in ("old", "new"))
NOBODY = 65534


def has_file_with(device, value):
    return any(device.read(name) == value for name in os.listdir(device.path))


# Memory maps


@contextlib.contextmanager
def mapped(path):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        yield memory


def test_a_second_write_through_a_map_is_sent(cluster):
    """Only the first write to a page changes the file's times."""
    keys = [*one_of_each_size("old"), "late"]
    a, b = pair(cluster, {**one_of_each_size("old"), "late": OLD})
    with mapped(a / "late") as late:
        with contextlib.ExitStack() as stack:
            maps = [stack.enter_context(mapped(a / key)) for key in keys[:-1]] + [late]
            for memory in maps:
                memory[:5] = b"first"
            for key in keys:
                os.utime(a / key)  # A write through a map makes no event, but this does.
            eventually(lambda: all(b.read(key).startswith(b"first") for key in keys))
            for memory in maps[:-1]:
                memory[:6] = b"second"
        eventually(lambda: all(b.read(key) == a.read(key) for key in keys))

        # No daemon sees this file being closed.
        a.node.stop()
        late[:6] = b"second"
    a.node.start()
    assert [value[:6] for value in settle(a, b).values()] == [b"second"] * len(keys)


def test_a_write_through_a_map_that_changes_no_time_is_sent(cluster, mounts):
    """On tmpfs, a page that was read first is written without a fault."""
    files = one_of_each_size("old")
    a = share(cluster, "a", files, path=mounts.tmpfs(cluster.dir / "tmpfs"))
    b = join(cluster, "b", a)
    for key in files:
        with mapped(a / key) as memory:
            memory[0] ^= 1
    eventually(lambda: all(b.read(key) == a.read(key) != files[key] for key in files))


# Writers that the daemon cannot detect


def pair_without_leases(cluster, value):
    """Linux does not tell the second daemon whether a program has "doc" open for writing."""
    a = share(cluster, "a", {"doc": value})
    b = join(cluster, "b", a, node=cluster.daemon("b", prefix=without("lease")))
    os.chown(b / "doc", NOBODY, NOBODY)
    flush(b, a)
    return a, b


@each_size
@pytest.mark.parametrize("change", ["replaced", "deleted"])
def test_a_write_to_a_file_that_a_peer_took_away_comes_back(cluster, change, size):
    a, b = pair_without_leases(cluster, content(size))
    theirs = [NEW] if change == "replaced" else []
    with (b / "doc").open("ab") as writer:
        a.write("doc", NEW) if theirs else (a / "doc").unlink()
        eventually(lambda: b.read("doc") == a.read("doc"))
        b.wait()
        writer.write(b"more")
    eventually(lambda: has_file_with(a, content(size) + b"more"))
    assert sorted(settle(a, b).values()) == sorted([content(size) + b"more", *theirs])


@pytest.mark.parametrize("written", ["while-stopped", "after-the-start"])
def test_a_write_to_a_replaced_file_comes_back_across_a_restart(cluster, written):
    a, b = pair_without_leases(cluster, OLD)
    with (b / "doc").open("ab") as writer:
        a.write("doc", NEW)
        eventually(lambda: b.read("doc") == NEW)
        b.node.kill()
        if written == "after-the-start":
            b.node.start().wait(SPACE)
        writer.write(b"more")
    if written == "while-stopped":
        b.node.start()
    eventually(lambda: has_file_with(a, OLD + b"more"))
    assert sorted(settle(a, b).values()) == sorted([OLD + b"more", NEW])


def test_a_writer_goes_on_in_the_file_that_came_back(cluster):
    a, b = pair_without_leases(cluster, OLD)
    with (b / "doc").open("ab", buffering=0) as writer:
        a.write("doc", NEW)
        eventually(lambda: b.read("doc") == NEW)
        writer.write(b"one")
        eventually(lambda: has_file_with(a, OLD + b"one"))
        writer.write(b"two")
    eventually(lambda: has_file_with(a, OLD + b"onetwo"))
    assert NEW in settle(a, b).values()


def test_a_replaced_file_that_nobody_writes_stays_in_the_trash(cluster):
    a, b = pair_without_leases(cluster, OLD)
    with (b / "doc").open("ab"):
        a.write("doc", NEW)
        eventually(lambda: b.read("doc") == NEW)
    flush(b, a)
    b.restart()
    assert settle(b, a) == {"doc": NEW}
    assert [item["key"] for item in b.trash()] == ["doc"]


# Hard links


def linked_pair(cluster, value, names=("dir/two", "three")):
    a, b = pair(cluster, {"one": value})
    (a / "dir").mkdir()
    for name in names:
        os.link(a / "one", a / name)
    flush(a, b)
    return a, b


@each_size
def test_an_edit_through_one_hard_link_is_sent_for_all(cluster, size):
    a, b = linked_pair(cluster, content(size))
    names = ["one", "dir/two", "three"]
    for name in names[:2]:
        a.write(name, content(size, name))
        eventually(lambda: all(b.read(key) == content(size, name) for key in names))
    (a / "three").chmod(0o755)
    eventually(lambda: all((b / key).stat().st_mode & 0o100 for key in names))


def test_an_edit_through_a_new_hard_link_is_sent_for_the_old_name(cluster):
    a, b = pair(cluster, {"one": OLD})
    os.link(a / "one", a / "two")
    a.write("two", NEW)
    eventually(lambda: b.read("one") == b.read("two") == NEW)


def test_an_edit_through_an_ignored_hard_link_is_sent_for_the_other(cluster):
    a, b = pair(cluster, {".driftlessignore": "ignored\n", "one": OLD})
    os.link(a / "one", a / "ignored")
    flush(a, b)
    a.write("ignored", NEW)
    eventually(lambda: b.read("one") == NEW)
    assert not a.has_sent("ignored")


@each_size
def test_a_peers_change_to_one_hard_link_leaves_the_others_alone(cluster, size):
    a, b = linked_pair(cluster, content(size))
    b.write("one", NEW)
    (b / "three").unlink()
    assert settle(b, a) == {"one": NEW, "dir/two": content(size)}
    b.node.stop()
    assert a.node.holds(SPACE, "dir/two", content(size))
