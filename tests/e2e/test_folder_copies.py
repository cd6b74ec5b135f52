"""A node says that it has content only if it can read it, though files in a folder come and go."""

import os

import pytest
from devices import LARGE, SPACE, Device, each_size, flush, join, pair, share
from harness import content, eventually

VALUE = content(LARGE)


def overwrite(path):
    """The size and the mtime stay as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(LARGE // 2)
        file.write(b"changed")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


LOSSES = {"deleted": os.unlink, "overwritten": overwrite}


def writer_and_reader(cluster, value=VALUE):
    a = share(cluster, "a", {"file": value})
    b = join(cluster, "b", a, ticket=a.node.invite(SPACE))
    a.node.wait(SPACE, "--copies", 1)
    return a, b


def assert_confirmed_only_if_real(writer, member, value=VALUE):
    result = writer.node.run("wait", SPACE, "--copies", 1, "--timeout", "2s", code=None)
    assert result.returncode in (0, 4)
    writer.node.stop()
    assert result.returncode == 4 or member.node.holds(SPACE, "file", value)


# Copies on other members


@each_size
def test_a_reader_does_not_confirm_a_file_that_its_user_deleted(cluster, size):
    a, b = writer_and_reader(cluster, content(size))
    (b / "file").unlink()
    assert_confirmed_only_if_real(a, b, content(size))


def test_a_reader_does_not_confirm_a_file_that_its_user_overwrote(cluster):
    a, b = writer_and_reader(cluster)
    overwrite(b / "file")
    assert_confirmed_only_if_real(a, b)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_reader_does_not_confirm_a_file_that_was_lost_while_it_was_stopped(cluster, loss):
    a, b = writer_and_reader(cluster)
    b.node.stop()
    LOSSES[loss](b / "file")
    b.node.start()
    assert_confirmed_only_if_real(a, b)


def test_a_member_does_not_confirm_the_files_of_a_folder_that_is_missing(cluster):
    a, b = pair(cluster, {"file": VALUE})
    b.path.rename(b.path.with_name("away"))
    eventually(lambda: b.folder()["state"] == "paused")
    assert_confirmed_only_if_real(a, b)


def test_a_member_does_not_confirm_a_file_that_it_ignored_and_then_deleted(cluster):
    a, b = pair(cluster, {"file": VALUE})
    b.write(".driftlessignore", ".driftlessignore\nfile\n")
    b.wait()
    (b / "file").unlink()
    assert_confirmed_only_if_real(a, b)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_file_counts_as_missing_until_it_is_fetched_again(cluster, loss):
    a, b = writer_and_reader(cluster)
    a.node.stop()
    LOSSES[loss](b / "file")
    eventually(lambda: b.node.status(SPACE)["missing"] == 1)
    assert [entry["held"] for entry in b.node.ls(SPACE)] == [False]

    a.node.start()
    a.node.wait(SPACE, "--copies", 1)
    a.node.stop()
    assert b.node.holds(SPACE, "file", VALUE)


def test_evict_does_not_count_on_a_file_that_the_peers_user_deleted(cluster, a):
    a.put(SPACE, "file", VALUE)
    b = Device(cluster.daemon("b"))
    b.node.join(a.invite(SPACE), b.path)
    b.wait()
    a.run("policy", SPACE, "none")
    (b / "file").unlink()
    a.run("evict", SPACE, "/", "--timeout", "2s", code=None)
    assert a.holds(SPACE, "file", VALUE) or b.node.holds(SPACE, "file", VALUE)


# A key and a file with the same content


def assert_outlives_its_twin(device, space, key, value=VALUE, loss="deleted"):
    LOSSES[loss](device / "twin")
    eventually(lambda: not device.node.holds(SPACE, "twin", value))
    device.node.run("gc")
    assert device.node.holds(space, key, value)
    device.restart()
    assert device.node.holds(space, key, value)
    assert device.node.json("verify")["ok"]


def add_twin(device, value=VALUE):
    device.write("twin", value)
    device.wait_for("twin")


@pytest.mark.parametrize("first", ["put", "file"])
@pytest.mark.parametrize("key_is", ["a-file", "ignored", "unnameable", "not-received", "elsewhere"])
def test_a_put_outlives_a_file_with_the_same_content(cluster, key_is, first):
    mode = "--send-only" if key_is == "not-received" else "--two-way"
    a = share(cluster, "a", {".driftlessignore": "ignored\n"}, mode)
    a.node.run("space", "create", "other")
    space = "other" if key_is == "elsewhere" else SPACE
    key = "x" * 256 if key_is == "unnameable" else key_is
    if first == "file":
        add_twin(a)
    a.node.put(space, key, VALUE)
    if first == "put":
        add_twin(a)
    assert_outlives_its_twin(a, space, key)


def test_a_put_outlives_a_file_with_the_same_content_that_is_overwritten(cluster):
    a = share(cluster, "a", {}, "--send-only")
    a.node.put(SPACE, "key", VALUE)
    add_twin(a)
    assert_outlives_its_twin(a, SPACE, "key", loss="overwritten")


def test_a_peers_key_outlives_a_file_with_the_same_content(cluster):
    a = share(cluster, "a", {"twin": VALUE}, "--send-only")
    b = join(cluster, "b", a)
    b.write("theirs", VALUE)
    flush(b, a)
    b.node.stop()
    assert_outlives_its_twin(a, SPACE, "theirs")


def test_a_put_outlives_a_file_with_the_same_content_that_expires_from_the_trash(cluster):
    a, b = pair(cluster, {".driftlessignore": "key\n", "twin": VALUE})
    a.node.put(SPACE, "key", VALUE)
    (b / "twin").unlink()
    flush(b, a)
    b.node.stop()
    a.node.run("config", "trash-keep", "1s")
    eventually(lambda: a.trash() == [])
    assert a.node.holds(SPACE, "key", VALUE)
