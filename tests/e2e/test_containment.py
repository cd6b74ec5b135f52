"""Trouble in one space, or a full node, does not hold up the rest."""

import subprocess

from api_client import Api
from harness import content, converged, eventually

# While the file FLAG exists, writing content with the word "poison" throws what nobody expects.
THROWING_WRITE = r"""
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>
#include <stdexcept>

extern "C" ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  if (memmem(bytes, size, "poison", 6) && access(FLAG, F_OK) == 0) {
    throw std::out_of_range("a planted fault");
  }
  return ((decltype(&pwrite))dlsym(RTLD_NEXT, "pwrite"))(file, bytes, size, offset);
}
"""


def throwing_while(flag):
    """The environment that plants the fault in a process."""
    library = flag.with_suffix(".so")
    compiler = ["c++", "-shared", "-fPIC", f'-DFLAG="{flag}"', "-o", library, "-xc++", "-"]
    subprocess.run(compiler, input=THROWING_WRITE, text=True, check=True)
    flag.touch()
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def test_an_unexpected_error_stops_only_its_space(cluster, a, tmp_path):
    flag = tmp_path / "fault"
    b = cluster.daemon("b", "--http", "127.0.0.1:0", env=throwing_while(flag))
    a.run("space", "create", "other")
    b.join(a.invite("s", "--write"))
    b.join(a.invite("other"))
    waiting = b.spawn("wait", "s", "--key", "never")
    a.put("s", "key", b"poison" + content(5000))

    eventually(lambda: b.process.poll() is not None or b.status("s").get("stopped"))
    assert b.process.poll() is None
    assert "a planted fault" in b.status("s")["stopped"]
    assert b"a planted fault" in b.run("status", "s").stdout
    assert "a planted fault" in Api(b).json("getSpace")["stopped"]
    assert waiting.wait(60) == 1
    for command in (["wait", "s"], ["sync", "s"], ["get", "s", "key"]):
        assert "a planted fault" in b.error(*command, code=1)["message"]

    a.put("other", "key", content(5000))
    eventually(lambda: b.holds("other", "key"))
    assert b.status("other")["stopped"] is None
    b.put("s", "meanwhile", "written")

    flag.unlink()
    b.run("space", "resume", "s")
    eventually(lambda: converged("s", a, b))
    assert b.holds("s", "key") and a.holds("s", "meanwhile")
    assert b.status("s")["stopped"] is None


def test_a_full_node_does_not_go_through_its_files(cluster):
    node = cluster.daemon("a")
    node.run("config", "quota", "100000")
    node.run("space", "create", "s")
    node.put("s", "fits", content(5000))
    # Only a listing of all the files can find one that no row names.
    stray = node.dir / "blobs/sealed/00000000ffffffff.data"
    stray.parent.mkdir(exist_ok=True)
    stray.write_bytes(b"left by a crash")

    assert node.error("put", "s", "big", input=content(200_000), code=1)["error"] == "no-space"
    assert stray.exists()
    node.run("gc")
    assert not stray.exists()
