"""The released version, taken from this repository's history. Running this file builds it."""

import fcntl
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "0b9ac2bf47aa5b4fbb20e0dad2e8e4ecdfe020af"
ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "driftless" / "released"
BINARY = Path(os.environ.get("DRIFTLESS_RELEASED_BIN", CACHE / COMMIT / "driftless")).resolve()
NO_HISTORY = f"the released commit {COMMIT[:7]} is not in this copy's Git history"


def has_history():
    command = ["git", "-C", ROOT, "cat-file", "-e", COMMIT]
    return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0


def extract(directory, *paths):
    """Writes the released sources, or only `paths` of them, into a directory that exists."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT, *paths])
    subprocess.run(["tar", "--extract", "--directory", directory], input=archive, check=True)


def build():
    """Builds only the program, and without optimization, which takes the least time."""
    options = [
        "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG",
        "-DDRIFTLESS_TESTS=OFF",
        # A newer compiler may have new warnings, and the released code cannot be changed.
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=OFF",
    ]
    BINARY.parent.mkdir(parents=True, exist_ok=True)
    # The build is beside the cache, so that the program appears there whole, by a rename.
    with tempfile.TemporaryDirectory(dir=BINARY.parent) as source:
        extract(source)
        for command in (
            ["cmake", "--preset", "release", "--log-level=WARNING", *options],
            ["cmake", "--build", "--preset", "release", "--target", "driftless_cli"],
        ):
            subprocess.run(command, cwd=source, check=True)
        Path(source, "build/release/bin/driftless").rename(BINARY)


def main():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if BINARY.exists():
            return
        if not has_history():
            print(f"{NO_HISTORY}, so the tests that need it will be skipped", file=sys.stderr)
            return
        print(f"building the released version, once, as {BINARY}", file=sys.stderr)
        build()


if __name__ == "__main__":
    main()
