"""Fixtures for real mounts. A test module gets them with `pytest_plugins = ["mounts"]`."""

import os
import shutil
import subprocess

import pytest

# For each file system: the command that makes it, the program that it needs, how it is mounted,
# and the least size of its image in MiB.
FILE_SYSTEMS = {
    # It folds case, and has coarse times, no permissions and no symlinks.
    "exfat": (["mkfs.exfat"], "mount.exfat-fuse", ["-t", "exfat-fuse"], 32),
    # It refuses the names that Windows does, and lists all others in lower case.
    "ntfs": (
        ["mkntfs", "--fast", "--force"],
        "lowntfs-3g",
        ["-t", "lowntfs-3g", "-o", "windows_names,ignore_case"],
        32,
    ),
    "btrfs": (["mkfs.btrfs", "--mixed"], "btrfs", ["-t", "btrfs"], 128),
}


class Mounts:
    """Mounts under one test's directory. The test is skipped if the machine does not allow it."""

    def __init__(self, directory):
        self._directory = directory
        self._arguments = {}  # By mount point, for those that are mounted.

    def bind(self, source, point):
        return self._mount(point, "--bind", source)

    def tmpfs(self, point):
        return self._mount(point, "-t", "tmpfs", "-o", "size=32m", "tmpfs")

    def disk(self, kind):
        """The root of a new file system on a loop device."""
        make, program, arguments, mebibytes = FILE_SYSTEMS[kind]
        if not (shutil.which(make[0]) and shutil.which(program)):
            pytest.skip(f"needs {make[0]} and {program}")
        image = self._directory / f"{kind}.image"
        with image.open("xb") as file:
            file.truncate(mebibytes << 20)
        subprocess.run([*make, image], check=True, capture_output=True)
        return self._mount(self._directory / kind, *arguments, "-o", "loop", image)

    def unmount(self, point):
        """It is detached at once, even if a daemon has a file open in it."""
        subprocess.run(["umount", "--lazy", point], check=True)
        del self._arguments[point]

    def remount(self, point):
        """Nothing may be open in it."""
        subprocess.run(["umount", point], check=True)
        self._mount(point, *self._arguments.pop(point))

    def close(self):
        for point in reversed(list(self._arguments)):
            self.unmount(point)

    def _mount(self, point, *arguments):
        assert point.resolve().is_relative_to(self._directory.resolve())
        if not point.exists():
            point.mkdir()
        result = subprocess.run(["mount", *arguments, point], capture_output=True, text=True)
        if result.returncode != 0:
            pytest.skip(f"cannot mount here: {result.stderr.strip()}")
        self._arguments[point] = arguments
        return point


@pytest.fixture
def mounts(cluster):
    """Makes mounts, and unmounts them all before the cluster's directory is removed."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to mount")
    made = Mounts(cluster.dir)
    yield made
    made.close()


@pytest.fixture
def exfat(mounts):
    return mounts.disk("exfat")


@pytest.fixture
def ntfs(mounts):
    return mounts.disk("ntfs")


@pytest.fixture
def btrfs(mounts):
    return mounts.disk("btrfs")
