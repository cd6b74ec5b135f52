"""An ignored file leaves its device only when that device's user says so."""

import shutil

import pytest
from devices import SPACE, edit_apart, flush, join, pair, settle, share, without
from harness import content, eventually

RULES = ".driftlessignore"
SECRET, OLD, NEW = (content(1000, seed) for seed in ("secret", "old", "new"))


def assert_not_sent(device, value=SECRET):
    """No key has the content, whatever its name."""
    node = device.node
    assert [key for key in node.keys(SPACE) if node.holds(SPACE, key, value)] == []


def assert_held_back(device, key):
    device.wait()
    assert_not_sent(device)
    assert device.read(key) == SECRET
    assert "folder confirm" in device.problems("not-sent")[key]
    assert device.folder()["state"] != "paused"


# A peer changes the rules

RELEASES = {
    "empties": lambda peer: peer.write(RULES, ""),
    "deletes": lambda peer: (peer / RULES).unlink(),
    "renames": lambda peer: (peer / RULES).rename(peer / "rules"),
    "negates": lambda peer: peer.write(RULES, ".env\n!.env\n"),
    "negates-below": lambda peer: peer.write(f"app/{RULES}", "!*\n"),
}


@pytest.mark.parametrize("release", RELEASES)
def test_a_file_that_a_peers_rules_release_waits_for_confirm(cluster, release):
    a, b = pair(cluster, {RULES: ".env\n", "app/.env": SECRET, "app/code": OLD})
    RELEASES[release](b)
    flush(b, a)
    assert_held_back(a, "app/.env")
    assert b"folder confirm" in a.node.run("status", SPACE).stdout

    a.node.run("folder", "confirm", SPACE)
    assert settle(a, b)["app/.env"] == SECRET
    assert a.problems() == {}


def test_a_writer_of_one_prefix_cannot_release_the_files_in_it(cluster):
    a = share(cluster, "a", {RULES: ".env\n", "team/.env": SECRET, "team/code": OLD})
    a.wait_for("team/code")
    b = cluster.daemon("b")
    b.join(a.node.invite(SPACE, "--write", "--prefix", "team"), "--name", SPACE)
    b.wait(SPACE)
    b.put(SPACE, f"team/{RULES}", "!*\n")
    eventually(lambda: a.read(f"team/{RULES}"))
    a.wait_for(f"team/{RULES}")
    assert_not_sent(a)
    assert "folder confirm" in a.problems("not-sent")["team/.env"]


def test_an_ignore_file_that_a_crash_has_emptied_releases_nothing(cluster):
    a, b = pair(cluster, {RULES: ".env\n", "app/.env": SECRET, "app/code": OLD})
    a.node.kill()
    a.write(RULES, "")
    a.node.start()
    assert_held_back(a, "app/.env")
    assert b.read(RULES) == b".env\n"

    a.node.run("folder", "confirm", SPACE)
    assert settle(a, b)["app/.env"] == SECRET


def test_a_held_back_file_stays_so_across_restarts_and_saves_while_others_sync(cluster):
    a, b = pair(cluster, {RULES: ".env\n", ".env": OLD})
    a.node.stop()
    b.write(RULES, "")
    eventually(lambda: b.node.holds(SPACE, RULES, ""))
    a.node.start()
    eventually(lambda: a.read(RULES) == b"")
    a.node.kill()
    a.write(".env", SECRET)
    a.node.start()
    assert_held_back(a, ".env")

    (cluster.dir / "saved").write_bytes(SECRET)
    (cluster.dir / "saved").rename(a / ".env")
    a.write("other", NEW)
    b.write(RULES, "*.o\n")
    flush(a, b)
    a.restart()
    assert_held_back(a, ".env")
    assert b.contents() == {RULES: b"*.o\n", "other": NEW}


def test_an_ignored_directory_that_a_peer_releases_waits_for_confirm(cluster):
    a, b = pair(cluster, {RULES: "keys/\n", "keys/deep/id": SECRET})
    b.write(RULES, "")
    flush(b, a)
    assert a.node.keys(SPACE) == [RULES]
    assert any("folder confirm" in reason for reason in a.problems("not-sent").values())
    a.node.run("folder", "confirm", SPACE)
    assert settle(a, b)["keys/deep/id"] == SECRET


@pytest.mark.parametrize("change", ["renames", "deletes"])
def test_a_file_stays_home_when_a_peer_takes_away_the_directory_with_its_rules(cluster, change):
    a, b = pair(cluster, {f"app/{RULES}": ".env\n", "app/.env": SECRET, "app/code": OLD})
    (b / "app").rename(b / "moved") if change == "renames" else shutil.rmtree(b / "app")
    flush(b, a)
    assert_held_back(a, "app/.env")


@pytest.mark.parametrize("kind", ["symlink", "directory", "utf-16"])
def test_a_file_stays_home_when_a_peer_spoils_the_rules_and_then_empties_them(cluster, kind):
    a = share(cluster, "a", {RULES: ".env\n", ".env": SECRET})
    a.wait_for(RULES)
    b = cluster.daemon("b")
    b.join(a.ticket, "--name", SPACE)
    b.wait(SPACE)
    source = cluster.dir / "source"
    source.mkdir()
    if kind == "symlink":
        (source / RULES).symlink_to("nowhere")
    elif kind == "directory":
        (source / RULES).mkdir()
    else:
        (source / RULES).write_text(".env\n", "utf-16")
    b.run("import", SPACE, source)
    eventually(lambda: a.read(RULES) != b".env\n")
    a.node.run("wait", SPACE, code=None)
    assert_not_sent(a)

    b.put(SPACE, RULES, "")
    eventually(lambda: a.read(RULES) == b"")
    assert_held_back(a, ".env")


def test_a_file_stays_home_when_its_rule_loses_a_conflict(cluster):
    a, b = pair(cluster, {RULES: "*.o\n"})
    b.disconnect()
    a.write(RULES, ".env\n")
    eventually(lambda: a.node.holds(SPACE, RULES, ".env\n"))
    a.write(".env", SECRET)
    edit_apart(a, b, {}, {RULES: "*.a\n"})
    flush(a, b)
    assert a.read(RULES) == b"*.a\n"
    assert_held_back(a, ".env")


def test_a_joiners_file_stays_home_when_the_space_has_newer_rules(cluster):
    a = share(cluster, "a")
    a.write(RULES, "*.o\n", mtime=4_000_000_000)
    a.wait_for(RULES)
    b = join(cluster, "b", a, files={RULES: ".env\n", ".env": SECRET})
    assert b.read(RULES) == b"*.o\n"
    assert_held_back(b, ".env")


def test_a_held_back_file_does_not_leave_as_a_conflict_copy(cluster):
    a, b = pair(cluster, {RULES: ".env\n"})
    a.write(".env", SECRET, mtime=1000)
    b.write_all({RULES: "", ".env": NEW})
    flush(b, a)
    assert_held_back(a, ".env")


def test_a_confirm_does_not_cover_what_a_peer_releases_later(cluster):
    a, b = pair(cluster, {RULES: "first\nsecond\n", "first": OLD, "second": SECRET})
    b.write(RULES, "second\n")
    flush(b, a)
    a.node.run("folder", "confirm", SPACE)
    b.write(RULES, "")
    flush(b, a)
    assert b.read("first") == OLD
    assert_held_back(a, "second")


def test_a_local_edit_of_the_rules_releases_at_once_but_confirms_nothing(cluster):
    a, b = pair(cluster, {RULES: "first\nsecond\n", "first": OLD, "second": SECRET})
    a.write(RULES, "second\n")
    eventually(lambda: b.read("first") == OLD)
    b.write(RULES, "")
    flush(b, a)
    assert_held_back(a, "second")
    a.write(RULES, "*.o\n")
    flush(a, b)
    assert_held_back(a, "second")


def test_a_peers_rules_ignore_more_at_once_and_end_the_question(cluster):
    a, b = pair(cluster, {RULES: ".env\n", ".env": SECRET})
    b.write(RULES, "")
    flush(b, a)
    b.write(RULES, ".env\n*.log\n")
    flush(b, a)
    a.write("new.log", NEW)
    a.wait()
    assert a.node.keys(SPACE) == [RULES] and a.problems() == {}


# How the rules are written


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "byte-order-mark"])
@pytest.mark.parametrize("end", ["\r", "\r\n"], ids=["cr", "crlf"])
def test_line_ends_do_not_matter(cluster, end, mark):
    rules = mark + end.join([".env", "# A comment.", "*.key", "!public.key", ""])
    a = share(cluster, "a", {RULES: rules, ".env": SECRET, "my.key": SECRET, "public.key": OLD})
    a.wait_for(RULES)
    assert a.node.keys(SPACE) == [RULES, "public.key"] and a.problems() == {}


def test_a_rule_matches_either_unicode_form_of_an_accent(cluster):
    names = [f"{word}.{end}" for word in ("caf\u00e9", "cafe\u0301") for end in ("one", "two")]
    files = {RULES: "caf\u00e9.one\ncafe\u0301.two\n", "cafe.one": OLD}
    a = share(cluster, "a", files | dict.fromkeys(names, SECRET))
    a.wait_for(RULES)
    assert a.node.keys(SPACE) == [RULES, "cafe.one"]


def assert_stopped_by(device, rules, cause):
    assert RULES in device.node.error("wait", SPACE, code=4)["message"]
    assert cause in device.problems("failed")[rules]
    assert_not_sent(device)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_rules_that_are_not_utf8_stop_the_sending_until_they_are_mended(cluster, encoding):
    # Without a byte order mark or an accent, UTF-16 is valid UTF-8 that is full of zero bytes.
    name = "caf\u00e9.txt" if encoding == "cp1252" else ".env"
    a = share(cluster, "a", {RULES: f"{name}\n".encode(encoding), name: SECRET, "dir/file": OLD})
    b = join(cluster, "b", a, wait=False)
    assert_stopped_by(a, RULES, "UTF-8")
    assert a.node.keys(SPACE) == []
    assert b"UTF-8" in a.node.run("status", SPACE).stdout

    a.write(RULES, f"{name}\n")
    eventually(lambda: b.read("dir/file") == OLD)
    flush(a, b)
    assert_not_sent(a)
    assert a.problems() == {}


def test_bad_rules_stop_the_changes_in_their_own_directory_only(cluster):
    rules = f"app/{RULES}"
    shared = {rules: b".env\n", "app/edited": OLD, "app/deleted": OLD}
    a, b = pair(cluster, {**shared, "app/.env": SECRET})
    a.write(rules, ".env\n".encode("utf-16"))
    assert_stopped_by(a, rules, "UTF-8")
    a.write_all({"app/edited": NEW, "app/sub/new": NEW, "outside": NEW})
    (a / "app/deleted").unlink()
    a.restart()
    assert_stopped_by(a, rules, "UTF-8")
    b.wait()
    assert b.contents() == {**shared, "outside": NEW}

    a.write(rules, ".env\n")
    eventually(lambda: b.read("app/edited") == b.read("app/sub/new") == NEW)
    eventually(lambda: b.read("app/deleted") is None)
    assert_not_sent(a)


@pytest.mark.parametrize("fault", ["permissions", "size"])
def test_rules_that_cannot_be_read_stop_the_sending_until_they_are_mended(cluster, fault):
    prefix = without("dac_override", "dac_read_search") if fault == "permissions" else ()
    a = share(cluster, "a", {RULES: ".env\n"}, node=cluster.daemon("a", prefix=prefix))
    b = join(cluster, "b", a)
    (a / RULES).chmod(0) if fault == "permissions" else a.write(RULES, ".env\n" * 300_000)
    a.write_all({".env": SECRET, "file": OLD})
    assert_stopped_by(a, RULES, "ermission" if fault == "permissions" else "bytes")
    assert not a.has_sent("file")

    (a / RULES).chmod(0o644) if fault == "permissions" else a.write(RULES, ".env\n")
    eventually(lambda: b.read("file") == OLD)
    assert_not_sent(a)


def test_rules_behind_a_symlink_are_not_passed_over_in_silence(cluster):
    path = cluster.dir / "folder"
    path.mkdir()
    (path / RULES).symlink_to(".gitignore")
    a = share(cluster, "a", {".gitignore": ".env\n", ".env": SECRET}, path=path)
    join(cluster, "b", a, wait=False)
    assert_stopped_by(a, RULES, "link")
