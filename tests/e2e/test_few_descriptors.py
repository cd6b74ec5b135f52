"""A daemon that may open only 64 files is slower, and still does everything."""

import contextlib
import socket

from devices import Device, join
from harness import content, converged, eventually

LIMITED = ["prlimit", "--nofile=64"]
FILES = 100
SIZE = 1_100_000


def test_a_folder_of_large_files_is_shared_and_received(cluster):
    files = {f"{number}.bin": content(SIZE, number) for number in range(FILES)}
    a = Device(cluster.daemon("a", prefix=LIMITED), files)
    a.ticket = a.node.json("share", a.path, "--name", "s")["ticket"]
    b = join(cluster, "b", a, node=cluster.daemon("b", prefix=LIMITED), wait=False)
    eventually(lambda: b.node.status("s")["keys"] == FILES and converged("s", a.node, b.node))
    b.wait()
    assert b.contents() == files
    assert "Too many open files" not in a.node.log() + b.node.log()


def test_many_large_blobs_are_fetched_and_read(cluster, a):
    for number in range(40):
        a.put("s", f"{number}", content(SIZE, number))
    b = cluster.daemon("b", prefix=LIMITED)
    b.join(a.invite("s"))
    b.wait("s")
    assert all(b.holds("s", f"{number}", content(SIZE, number)) for number in range(40))
    assert "Too many open files" not in b.log()


def test_idle_connections_leave_room_for_commands_and_peers(cluster):
    a = cluster.daemon("a", prefix=LIMITED)
    a.run("space", "create", "s")
    host, port = a.address.rsplit(":", 1)
    with contextlib.ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(socket.create_connection((host, int(port))))
        a.put("s", "k", content(SIZE))
        b = cluster.daemon("b")
        b.join(a.invite("s"))
        eventually(lambda: b.holds("s", "k", content(SIZE)))
    assert "Too many open files" not in a.log()


def test_a_daemon_that_ran_out_of_descriptors_accepts_again(cluster):
    a = cluster.daemon("a", prefix=LIMITED)
    a.run("space", "create", "s")
    b = cluster.node("b")
    b.join(a.invite("s"))
    with contextlib.ExitStack() as idle:
        for _ in range(64):
            command = idle.enter_context(socket.socket(socket.AF_UNIX))
            command.connect(str(next(path for path in a.dir.iterdir() if path.is_socket())))
        eventually(lambda: "cannot take a command" in a.log())
        b.start()
        eventually(lambda: "cannot accept a connection" in a.log())
    a.put("s", "k", "value")
    eventually(lambda: b.holds("s", "k"))
