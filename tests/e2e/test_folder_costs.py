"""What a folder writes and moves to place files, and that the short cuts are safe."""

import os
import stat
from pathlib import Path

from devices import LARGE, SPACE, Device, join, pair, settle, share, stored_bytes
from harness import content, eventually


def written_bytes(device):
    counters = Path(f"/proc/{device.node.process.pid}/io").read_text()
    return int(counters.split("wchar:")[1].split()[0])


def test_a_large_file_is_written_once_and_is_like_any_other(cluster):
    a, b = pair(cluster)
    value = content(4 * LARGE)
    before = written_bytes(b)
    a.write_all({"large": value, "small": "text"}, mtime=1_600_000_000)
    assert settle(a, b)["large"] == value

    assert written_bytes(b) - before < 1.2 * len(value)
    assert stored_bytes(b) < len(value) / 10
    large, small = (b / "large").stat(), (b / "small").stat()
    assert (large.st_nlink, large.st_mtime) == (1, 1_600_000_000)
    assert stat.S_IMODE(large.st_mode) == stat.S_IMODE(small.st_mode)
    assert b.folder()["files_read"] == 0
    assert b.node.holds(SPACE, "large", value)


def test_two_large_files_with_the_same_content_stay_apart(cluster):
    value = content(LARGE)
    a = share(cluster, "a", {"one": value, "two": value})
    b = join(cluster, "b", a)
    with (b / "one").open("r+b") as file:
        file.write(b"changed")
    assert settle(a, b) == {"one": b"changed" + value[7:], "two": value}


def test_a_download_that_was_damaged_in_the_store_is_not_placed(cluster):
    value = content(LARGE)
    a = share(cluster, "a", {"file": value})
    eventually(lambda: a.has_sent("file"))
    b = Device(cluster.daemon("b"))
    b.node.join(a.ticket, "--name", SPACE, "--peer", a.node.address)
    b.wait()
    (stored,) = (b.node.dir / "blobs/sealed").glob("*.data")
    with stored.open("r+b") as file:
        file.write(b"damage")

    b.node.run("folder", "add", SPACE, b.path)
    assert settle(a, b) == {"file": value}


def test_a_renamed_directory_keeps_its_files_and_stores_nothing(cluster):
    sizes = {"inline": 100, "packed": 100_000, "lent": LARGE}
    a, b = pair(cluster, {f"before/{name}": content(size) for name, size in sizes.items()})
    inodes = {name: (b / "before" / name).stat().st_ino for name in sizes}
    stored = stored_bytes(a), stored_bytes(b)

    os.rename(a / "before", a / "after")
    assert set(settle(a, b)) == {f"after/{name}" for name in sizes}
    assert {name: (b / "after" / name).stat().st_ino for name in sizes} == inodes
    assert b.trash() == []
    assert (stored_bytes(a), stored_bytes(b)) == stored
