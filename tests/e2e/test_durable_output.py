"""A command that writes files for the user syncs them, and their names, before it returns."""

import re
import shutil
import subprocess

import pytest
from harness import content

pytest_plugins = ["mounts"]

CALLS = "write,pwrite64,fsync,syncfs,mkdirat,symlinkat,linkat,rename,renameat,renameat2,utimensat"


@pytest.fixture
def traced(cluster, tmp_path):
    """Runs a command without a daemon. Returns each call in the directory `out`, with its line."""
    if not shutil.which("strace") or subprocess.run(["strace", "-e", "none", "true"]).returncode:
        pytest.skip("needs strace, and the right to trace")
    node = cluster.node("a")
    node.run("space", "create", "s")
    node.put("s", "large", content(300_000))
    node.batch("s", {f"folder/{number}": "small" for number in range(100)})
    (tmp_path / "out").mkdir()
    trace = tmp_path / "trace"
    node.prefix = ["strace", "-f", "-y", "-e", f"trace={CALLS}", "-o", trace]
    # LeakSanitizer does not work in a traced process.
    node.env["ASAN_OPTIONS"] = node.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"

    def run(*args, out=tmp_path / "out"):
        node.run(*args, cwd=tmp_path)
        lines = [line for line in trace.read_text().splitlines() if str(out) in line]
        return [(re.search(r"(\w+)\(", line)[1], line) for line in lines]

    return run


def test_an_export_ends_with_one_sync_for_all_its_files(traced):
    names = [name for name, _ in traced("export", "s", "out/new/tree")]
    assert names.count("pwrite64") > 100
    assert [name for name in names if "sync" in name] == ["syncfs"]
    assert names[-1] == "syncfs"


def test_an_export_to_fuse_syncs_each_file_and_directory(exfat, traced):
    calls = traced("export", "s", exfat / "new/tree", out=exfat)
    synced = {re.search("<(.*?)>", line)[1] for name, line in calls if name == "fsync"}
    paths = [exfat, *exfat.rglob("*")]
    assert len(synced) == len(paths) > 100
    # The large file was synced under a temporary name.
    assert synced >= {str(path) for path in paths if path.name != "large"}


@pytest.mark.parametrize(
    "command",
    [
        ("get", "s", "large"),
        ("bundle", "export", "s"),
        ("bundle", "inventory", "s"),
        ("dag", "export", "s", "large"),
        ("author", "export", "default"),
        ("space", "key", "export", "s"),
    ],
    ids=" ".join,
)
def test_a_file_is_synced_before_it_has_its_name_and_its_directory_after(traced, command):
    calls = traced(*command, "-o", "out/file")
    assert [re.sub("at2?$", "", name) for name, _ in calls[-3:]] == ["fsync", "rename", "fsync"]
    assert "/out/" in calls[-3][1]
    assert "/out>" in calls[-1][1]
