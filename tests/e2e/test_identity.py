"""What a member may do is shown whole, and a copy of a node gets an identity of its own."""

import shutil

from api_client import Api
from harness import converged, eventually


def copy_of(cluster, node):
    copy = cluster.node("copy")
    shutil.copytree(node.dir, copy.dir)
    return copy


def member(node, node_id):
    (found,) = (each for each in node.lines("member", "ls", "s") if each["node"] == node_id)
    return found


def permissions(node, node_id):
    return [(each["access"], each["prefix"]) for each in member(node, node_id)["permissions"]]


def test_member_ls_shows_all_that_a_member_may_do(cluster):
    a = cluster.daemon("a", "--http", "127.0.0.1:0")
    a.run("space", "create", "s")
    b = cluster.node("b")
    b.join(a.invite("s"))
    for prefix in ("comments/old", "comments", "drafts"):
        b.join(a.invite("s", "--write", "--prefix", prefix))
    b.join(a.invite("s", "--prefix", "photos"))

    assert b"may also write comments, read /" in a.run("member", "ls", "s").stdout
    assert permissions(a, b.id) == [("write", "drafts"), ("write", "comments"), ("read", "")]
    assert member(a, b.id) in Api(a).json("listMembers")["members"]
    refusal = b.error("put", "s", "photos/new", code=1)["message"]
    assert "'drafts' and 'comments'" in refusal
    a.run("member", "revoke", "s", b.id)
    assert permissions(a, b.id) == []


def test_two_nodes_with_one_identity_say_so_and_back_off(cluster, a):
    link = cluster.proxy(a.address)
    b = cluster.node("b")
    b.join(a.invite("s", "--write"), "--peer", link.address)
    copy = copy_of(cluster, b)
    b.start("--http", "127.0.0.1:0")
    copy.start()

    def warned(node):
        return b"driftless id renew" in node.run("status", "s").stdout

    eventually(lambda: warned(b) and warned(copy), timeout=60)
    assert Api(b).json("getSpace")["shared_identity"]
    assert not a.status("s")["shared_identity"]
    # They take turns, so both writes arrive, and no more than a turn each is needed for that.
    dials = link.connections
    b.put("s", "from b", "x")
    copy.put("s", "from the copy", "x")
    eventually(lambda: a.keys("s") == ["from b", "from the copy"])
    assert link.connections - dials <= 2

    assert copy.error("id", "renew", code=1)["error"] == "busy"
    copy.stop()
    assert copy.json("id", "renew")["node"] == copy.id != b.id
    copy.start()
    copy.put("s", "renewed", "x")
    eventually(lambda: b.holds("s", "renewed") and converged("s", a, b, copy))
    assert member(a, b.id)["connected"] and member(a, copy.id)["connected"]
    assert not copy.status("s")["shared_identity"]


def test_a_renewed_node_keeps_its_access_and_its_unsent_writes(cluster, a):
    b = cluster.node("b")
    b.run("space", "create", "own")
    b.join(a.invite("s"))
    b.join(a.invite("s", "--write", "--prefix", "comments"))
    copy = copy_of(cluster, b)
    copy.put("s", "comments/unsent", "x")

    copy.run("id", "renew")
    copy.put("s", "comments/new", "x")
    copy.put("own", "key", "x")
    copy.run("sync", "s")
    assert a.keys("s") == ["comments/new", "comments/unsent"]
    assert permissions(a, copy.id) == permissions(a, b.id) == [("write", "comments"), ("read", "")]
    assert copy.status("own")["owner"] and copy.json("verify")["ok"]


def test_a_released_peer_accepts_a_renewed_node(cluster, released):
    a = cluster.daemon("a", binary=released)
    a.run("space", "create", "s")
    b = cluster.node("b")
    b.join(a.invite("s", "--write"))
    b.run("id", "renew")
    b.put("s", "key", "x")
    b.run("sync", "s")
    assert a.ls("s")[0]["node"] == b.id


def test_a_revoked_node_is_not_renewed(cluster, a):
    b = cluster.node("b")
    b.join(a.invite("s"))
    old = b.id
    a.run("member", "revoke", "s", old)
    b.run("sync", "s", code=1)
    assert "revoked" in b.error("id", "renew", code=1)["message"]
    assert b.id == old
    assert cluster.node("absent").error("id", "renew", code=3)["error"] == "not-found"


def test_a_node_takes_its_address_record_back_from_a_copy(cluster, a):
    link = cluster.proxy(a.address)
    ticket = a.invite("s")
    b = cluster.node("b")
    b.join(ticket)
    copy = copy_of(cluster, b)
    b.join(ticket, "--peer", link.address)
    b.run("config", "name", "original")
    copy.run("config", "name", "copy")
    b.start()
    eventually(lambda: member(a, b.id)["name"] == "original")

    link.refusing = True
    link.cut()
    copy.start()
    eventually(lambda: member(a, b.id)["name"] == "copy")
    copy.stop()
    link.refusing = False
    eventually(lambda: member(a, b.id)["name"] == "original", timeout=60)
