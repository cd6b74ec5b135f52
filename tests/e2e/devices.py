"""Nodes with live folders, for tests.

    a = share(cluster, "a", {"notes.txt": "first"})
    b = join(cluster, "b", a)
    a.write("notes.txt", "second")
    settle(a, b)
"""

import os
import shutil
from pathlib import Path

import pytest
from harness import content, converged, eventually, tree

SPACE = "s"
LARGE = 3 << 20  # Over the size at which a file is served from the folder.
# Content travels in its entry, is kept in a pack, or is lent by its file.
SIZES = {"inline": 100, "packed": 1000, "lent": LARGE}
each_size = pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)


def files_of(root):
    """`tree`, without the folder's private directories."""
    return {key: about for key, about in tree(root).items() if ".driftless" not in key.split("/")}


def conflict_copies(files):
    return {key: value for key, value in files.items() if ".conflict-" in key}


def one_of_each_size(seed, directory=""):
    return {directory + name: content(size, seed) for name, size in SIZES.items()}


def without(*capabilities):
    """A node's prefix, with which root lacks these capabilities as other users do."""
    if os.geteuid() != 0 or not shutil.which("setpriv"):
        pytest.skip("needs root and setpriv")
    return ["setpriv", "--bounding-set=" + ",".join(f"-{name}" for name in capabilities)]


class Device:
    """A node and its folder. `link` is the proxy through which it reaches the node it joined."""

    def __init__(self, node, files=None, path=None):
        self.node = node
        self.path = Path(path or node.dir.with_name(f"{node.name}-folder"))
        self.path.mkdir(exist_ok=True)
        self.link = None
        self.write_all(files or {})

    def __truediv__(self, key):
        return self.path / key

    def write(self, key, value, mtime=None):
        (self / key).parent.mkdir(parents=True, exist_ok=True)
        (self / key).write_bytes(value.encode() if isinstance(value, str) else value)
        if mtime is not None:
            os.utime(self / key, (mtime, mtime))

    def write_all(self, files, mtime=None):
        for key, value in files.items():
            self.write(key, value, mtime)

    def read(self, key):
        """None if there is no such file."""
        try:
            return (self / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def tree(self):
        return files_of(self.path)

    def contents(self):
        """The content of each file, by key."""
        kinds = ("file", "executable")
        return {key: about[1] for key, about in self.tree().items() if about[0] in kinds}

    def folder(self):
        return self.node.json("folder", "ls")

    def problems(self, kind=None):
        """The reason for each key that is listed, or for those of one kind."""
        problems = self.node.status(SPACE)["folder"]["problems"]
        problems = [problem for problem in problems if kind in (None, problem["kind"])]
        return {problem["key"]: problem["reason"] for problem in problems}

    def trash(self, *args):
        return self.node.lines("trash", "ls", SPACE, *args)

    def wait(self):
        return self.node.wait(SPACE)

    def wait_for(self, key):
        """As `wait`, where no peer follows the whole space."""
        return self.node.wait(SPACE, "--key", key)

    def has_sent(self, key):
        return key in self.node.keys(SPACE, "--", key)

    def restart(self):
        self.node.stop()
        self.node.start()

    def disconnect(self):
        self.link.refusing = True
        self.link.cut()

    def reconnect(self):
        self.link.refusing = False


def share(cluster, name, files=None, *args, node=None, path=None):
    device = Device(node or cluster.daemon(name), files, path)
    shared = device.node.json("share", device.path, "--name", SPACE, "--write", *args)
    device.ticket = shared["ticket"]
    return device


def join(cluster, name, host, *args, files=None, ticket=None, node=None, path=None, wait=True):
    device = Device(node or cluster.daemon(name), files, path)
    device.link = cluster.proxy(host.node.address)
    device.ticket = ticket or host.ticket
    peer = ("--peer", device.link.address)
    device.joined = device.node.join(device.ticket, device.path, "--name", SPACE, *peer, *args)
    if wait:
        flush(host, device)
    return device


def flush(*devices):
    """Lets each device hear of what the others had, and of the conflict copies that came of it."""
    for device in devices * 2:
        device.wait()


def settle(*devices):
    """Requires the folders to end up identical, and returns the content of their files."""
    flush(*devices)
    eventually(lambda: converged(SPACE, *(device.node for device in devices)))
    flush(*devices)
    for device in devices[1:]:
        assert device.tree() == devices[0].tree()
    return devices[0].contents()


def pair(cluster, files=None):
    a = share(cluster, "a", files)
    return a, join(cluster, "b", a)


def edit_apart(a, b, files_of_a, files_of_b):
    """Writes on both while `b` is cut off. Its edits are the later ones, and keep their names."""
    b.disconnect()
    for device, files in ((a, files_of_a), (b, files_of_b)):
        for key, value in files.items():
            device.write(key, value)
            eventually(lambda: device.node.holds(SPACE, key, value))
    b.reconnect()


def stored_bytes(device):
    """What the node's own copies of content take."""
    return sum(path.stat().st_size for path in (device.node.dir / "blobs").rglob("*"))
