"""An app that applies the change feed in order ends with the space, or is told to start again."""

import shutil

import pytest
from api_client import Api, next_event
from harness import content, converged, eventually


def applied(events):
    """The live keys, as an app that knows only these events has them."""
    keys = {}
    for event in events:
        if event["live"]:
            fields = ("winner", "winner_hash", "winner_size", "winner_held", "conflict")
            keys[event["key"]] = [event[name] for name in fields]
        else:
            keys.pop(event["key"], None)
    return keys


def listed(node):
    fields = ("entry", "hash", "size", "held", "conflict")
    return {entry["key"]: [entry[name] for name in fields] for entry in node.ls("s")}


def restore(node, backup):
    shutil.rmtree(node.dir)
    shutil.copytree(backup, node.dir)


def assert_must_start_again(node, since):
    error = node.error("events", "s", "--since", since, code=5)
    assert "start again from 0" in error["message"]


def test_a_deleted_key_ends_deleted_in_whatever_order_its_entries_come(cluster, a):
    a.batch("s", {f"other/{number}": "x" for number in range(100)})
    a.batch("s", {f"todo/{number}": "x" for number in range(4)})
    b = cluster.node("b")
    b.join(a.invite("s", "--write"))
    b.run("rm", "s", "todo/1")
    b.run("sync", "s")

    c = cluster.daemon("c")
    c.join(a.invite("s"), "--scope", "tree:todo")
    c.wait("s")
    events = c.lines("events", "s")
    assert [event["live"] for event in events if event["key"] == "todo/1"] == [False, False]
    assert applied(events) == listed(c) and len(listed(c)) == 3


@pytest.mark.parametrize("size", [3, 5000, 2_000_000])
def test_a_delete_that_lost_to_an_edit_leaves_the_key_live(cluster, size):
    a = cluster.daemon("a", "--http", "127.0.0.1:0")
    a.run("space", "create", "s")
    a.put("s", "key", "first")
    b = cluster.node("b")
    b.join(a.invite("s", "--write"))
    edit = a.put("s", "key", content(size))
    b.run("rm", "s", "key")

    with Api(a).events() as stream:
        b.run("sync", "s")
        event = next_event(stream)
    assert event["deleted"] and event["live"]
    assert event["entry"] != event["winner"] == edit["entry"]
    assert event == a.lines("events", "s")[-1]
    assert b"a delete that lost" in a.run("events", "s").stdout
    for node in (a, b):
        assert applied(node.lines("events", "s")) == listed(node)


def test_entries_that_a_revocation_removes_are_in_the_feed(cluster, a):
    a.put("s", "kept", "the owner's")
    b, c = cluster.node("b"), cluster.daemon("c")
    b.join(a.invite("s", "--write"))
    c.join(a.invite("s"))
    c.wait("s")
    a.stop()
    b.batch("s", {"kept": "overwritten", "added": "unknown to the owner"})
    b.run("sync", "s", "--peer", c.address)
    before = c.lines("events", "s")

    a.run("member", "revoke", "s", b.id)
    a.start()
    eventually(lambda: converged("s", a, c) and c.keys("s") == ["kept"])
    after = c.lines("events", "s", "--since", before[-1]["seq"])
    assert [(event["type"], event["deleted"]) for event in after] == [("voided", False)] * 2
    assert applied(before + after) == listed(c) == listed(a)
    assert c.json("verify")["ok"]


@pytest.mark.parametrize("written_since", [0, 50])
def test_a_cursor_from_a_future_that_a_restore_undid_is_refused(cluster, tmp_path, written_since):
    node = cluster.node("a")
    node.run("space", "create", "s")
    node.put("s", "before", "x")
    kept = node.status("s")["seq"]
    shutil.copytree(node.dir, tmp_path / "backup")
    node.batch("s", {f"lost/{number}": "x" for number in range(5)})
    lost = node.lines("events", "s")[-1]["seq"]

    restore(node, tmp_path / "backup")
    new = [f"new/{number:02}" for number in range(written_since)]
    if new:
        node.batch("s", dict.fromkeys(new, "x"))
    assert_must_start_again(node, lost)
    node.start("--http", "127.0.0.1:0")
    assert_must_start_again(node, lost)
    Api(node).call("followEvents", since=lost, status=412)
    Api(node).call("followEvents", headers={"Last-Event-ID": str(lost)}, status=412)

    assert [event["key"] for event in node.lines("events", "s", "--since", kept)] == new
    assert applied(node.lines("events", "s", "--since", 0)) == listed(node)


def test_a_cursor_from_before_a_space_was_dropped_and_joined_again_is_refused(cluster, a):
    a.put("s", "first", "x")
    ticket = a.invite("s")
    b = cluster.node("b")
    b.join(ticket)
    cursor = b.status("s")["seq"]
    b.run("space", "drop", "s", "--yes")
    a.batch("s", {f"key/{number}": "x" for number in range(50)})
    b.join(ticket)
    assert_must_start_again(b, cursor)


def test_cursors_outlast_restarts(cluster):
    node = cluster.node("a")
    node.run("space", "create", "s")
    for key in "abc":
        node.batch("s", {key + "1": "x", key + "2": "x"})
    events = node.lines("events", "s")
    assert len(events) == 6 and events[-1]["seq"] == node.status("s")["seq"] < 2**53
    for index, event in enumerate(events):
        assert node.lines("events", "s", "--since", event["seq"]) == events[index + 1 :]
    stepped_back = node.lines("events", "s", "--since", events[-1]["seq"] - 3)
    assert [event["key"] for event in stepped_back] == ["b2", "c1", "c2"]
