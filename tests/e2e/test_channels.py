"""Spaces share one connection, without holding each other up or showing to other peers."""

import itertools

import pytest
from api_client import serve_http
from harness import BINARY, content, converged, eventually

MIB = 1024 * 1024


def share(owner, joiner, name, address, *flags):
    owner.run("space", "create", name)
    return joiner.join(owner.invite(name, "--write"), "--peer", address, *flags)


def connected_spaces(api):
    spaces = api.json("listSpaces")["spaces"]
    return sum(any(peer["connected"] for peer in space["peers"]) for space in spaces)


def at_rest(link):
    """Returns the link's bytes once they have stopped growing."""
    totals = []
    eventually(lambda: totals.append(link.total) or totals[-12:].count(link.total) == 12)
    return link.total


def test_many_spaces_use_one_socket_and_reconnect_cheaply(cluster):
    count = 200
    a, b = (serve_http(cluster, name, space=None) for name in "ab")
    link = cluster.proxy(a.node.address)
    for name in (f"space-{number}" for number in range(count)):
        a.call("createSpace", {"name": name})
        ticket = a.json("createInvite", {"write": True}, space=name)["ticket"]
        b.call("join", {"ticket": ticket, "peers": [link.address]})
    eventually(lambda: connected_spaces(b) == count and link.open_connections == 1)

    def restart():
        b.node.stop()
        b.node.start("--http", b.address)

    for interrupt in (link.cut, restart):
        before, connections = at_rest(link), link.connections
        interrupt()
        eventually(lambda: link.connections > connections and connected_spaces(b) == count)
        handshake = 2500
        assert at_rest(link) - before < 100 * count + handshake
        assert link.connections == connections + 1

    b.node.put("space-7", "key", "value")
    eventually(lambda: a.node.holds("space-7", "key", "value"))


def test_the_side_that_accepted_the_connection_uses_it_too(cluster):
    a, b = cluster.daemon("a"), cluster.daemon("b")
    link = cluster.proxy(a.address)
    share(a, b, "first", link.address)
    eventually(lambda: a.status("first")["peers"])
    b.run("space", "create", "second")
    b.put("second", "key", "value")
    ticket = b.invite("second")
    a.join(ticket, "--peer", b.address)
    eventually(lambda: a.holds("second", "key", "value"))
    eventually(lambda: a.json("id")["connections"] == b.json("id")["connections"] == 1)
    assert link.open_connections == 1


def test_a_peer_in_one_space_sees_nothing_of_the_others(cluster):
    a, friend, other = (cluster.daemon(name) for name in ("a", "friend", "other"))
    link = cluster.proxy(a.address)
    share(a, other, "common", link.address)
    other.wait("common")
    before = at_rest(link)

    share(a, friend, "private", a.address)
    a.put("private", "secret", content(MIB))
    eventually(lambda: friend.holds("private", "secret"))
    # Keep-alives have 23 bytes, and nothing else may pass.
    assert (at_rest(link) - before) % 23 == 0 and link.total - before < 200

    # A space that the node has left is refused in the same words as one that it never had.
    cluster.node("elsewhere").run("space", "create", "absent")
    tickets = {"absent": cluster.nodes[-1].invite("absent"), "private": a.invite("private")}
    a.run("space", "leave", "private")
    for ticket in tickets.values():
        other.run("join", ticket, "--peer", link.address, code=None)
    errors = {eventually(lambda: other.status(name)["peers"][0]["error"]) for name in tickets}
    assert len(errors) == 1
    assert link.open_connections == 1 and other.status("common")["peers"][0]["connected"]


def test_a_transfer_and_a_stalled_reader_do_not_hold_up_another_space(cluster):
    a, b = cluster.daemon("a"), cluster.daemon("b")
    link = cluster.proxy(a.address, rate=MIB)
    share(a, b, "small", link.address)
    share(a, b, "large", link.address)
    share(a, b, "stalled", link.address, "--policy", "none")
    a.put("stalled", "file", content(2 * MIB))
    eventually(lambda: b.keys("stalled"))
    reader = b.spawn("get", "stalled", "file")
    assert reader.stdout.read(1)

    a.put("large", "file", content(64 * MIB))
    start = link.from_target
    eventually(lambda: link.from_target > start + 3 * MIB)
    for number in range(3):
        a.put("small", "key", content(1000, number))
        eventually(lambda: b.holds("small", "key", content(1000, number)))
    assert b.status("large")["missing"] == 1 and reader.poll() is None
    assert link.open_connections == 1


def test_a_space_past_the_limit_is_refused_and_status_says_why(cluster):
    a, b = cluster.daemon("a"), cluster.daemon("b")
    a.run("config", "peer-channels", 2)
    for name in ("first", "second"):
        share(a, b, name, a.address)
        eventually(lambda: b.status(name)["peers"][0]["connected"])
    a.run("space", "create", "third")
    a.put("third", "key", "value")
    b.join(a.invite("third"))
    assert b"limit of 2 channels" in b.run("sync", "third", code=4).stderr
    eventually(lambda: b"limit of 2 channels" in b.run("status", "third").stdout)
    assert b.status("first")["peers"][0]["connected"]

    a.run("config", "peer-channels", 3)
    eventually(lambda: b.holds("third", "key", "value"))


@pytest.mark.parametrize("old_dials", [False, True])
def test_a_released_peer_gets_a_connection_for_each_space(cluster, released, old_dials):
    a = cluster.daemon("a", binary=BINARY if old_dials else released)
    b = cluster.daemon("b", binary=released if old_dials else BINARY)
    link = cluster.proxy(a.address)
    names = ["first", "second", "third"]
    for name in names:
        share(a, b, name, link.address)
    link.cut()
    for name, node in itertools.product(names, (a, b)):
        node.put(name, node.name, content(1000, name))
    for name in names:
        eventually(lambda: converged(name, a, b) and len(a.keys(name)) == 2)
    eventually(lambda: link.open_connections == len(names))
