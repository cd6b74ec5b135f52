"""Records what this release stores and prints, for later releases to be held to."""

import hashlib
import json
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import Cluster, content, eventually
from ipld import chain, write_car

HERE = Path(__file__).parent
LARGE = b"".join(b"%015d\n" % (line // 1024) for line in range(80_000))


def answers_of(node):
    """All that can be read from the node that `write_store` made."""
    questions = ["space ls", "author ls", "config quota"]
    for space in ("s", "joined", "folder"):
        questions += [
            question.replace("S", space)
            for question in ("ls S --heads --deleted", "events S", "member ls S", "invite ls S")
            + ("policy S", "scope ls S", "ls S --missing")
        ]
    answers = {question: node.lines(*question.split()) for question in questions}
    answers["node"] = node.id
    for space in ("s", "joined", "folder"):
        status = node.status(space)
        answers[space] = {name: status[name] for name in ("fingerprint", "missing", "conflicts")}
        for head in node.ls(space, "--heads"):
            if head["held"] and not head["deleted"] and not head["key"].startswith("many/"):
                value = node.get(space, head["key"], "--local", "--entry", head["entry"])
                answers[head["entry"]] = hashlib.sha256(value).hexdigest()
    answers["car"] = hashlib.sha256(node.run("dag", "export", "s", "dag").stdout).hexdigest()
    return answers


def write_store(cluster, archive):
    """A node with some of everything that a store can hold."""
    old, other, revoked = cluster.daemon("old"), cluster.node("other"), cluster.node("revoked")
    old.run("space", "create", "s")
    old.run("config", "name", "old")
    old.run("config", "quota", "1GiB")
    ticket = old.invite("s", "--write")
    other.join(ticket)
    revoked.join(old.invite("s", "--write", "--prefix", "guest"))
    revoked.put("s", "guest/resealed", "kept by the owner")
    revoked.run("sync", "s")
    old.run("member", "revoke", "s", revoked.id)

    old.run("author", "create", "second")
    old.batch("s", {f"many/{number}": "value" for number in range(600)})
    values = {"empty": b"", "é/inline": b"value", "packed": content(1000), "large": LARGE}
    for key, value in {**values, "packed-tree": LARGE[:100_000], "deleted": b"x"}.items():
        old.put("s", key, value, "--author", "second")
    old.run("rm", "s", "deleted")
    for author in (f"writer-{number}" for number in range(34)):
        old.run("author", "create", author)
        old.put("s", "crowded", author, "--author", author)
    blocks = chain(3)
    old.run("dag", "import", "s", "dag", "-", input=write_car(list(blocks)[-1], blocks))
    old.put("s", "conflict", "mine")
    other.put("s", "conflict", "theirs")
    other.put("s", "missing", content(1000, "missing"))
    old.run("policy", "s", "except:=missing")
    other.run("sync", "s")

    other.run("space", "create", "joined")
    other.batch("joined", {"in/key": "value", "out/key": "value"})
    other.start()
    old.join(other.invite("joined"), "--scope", "tree:in")
    old.wait("joined")
    other.stop()
    old.run("space", "leave", "joined")
    old.run("policy", "s", "except:=nothing")

    folder = cluster.dir / "folder"
    folder.mkdir()
    for name in ("kept", "gone"):
        (folder / name).write_text(name)
    old.run("share", folder)
    eventually(lambda: len(old.keys("folder")) == 2)
    old.run("bundle", "export", "s", "-o", cluster.dir / "bundle")
    old.stop()

    (cluster.dir / "ticket").write_text(ticket)
    (cluster.dir / "answers.json").write_text(json.dumps(answers_of(old)))
    with tarfile.open(archive, "x:xz") as tar:
        for name in ("old", "folder", "ticket", "bundle", "answers.json"):
            tar.add(cluster.dir / name, name)


def shape_of(value):
    if isinstance(value, dict):
        return {name: shape_of(field) for name, field in value.items()}
    if isinstance(value, list):
        return [shape_of(item) for item in value[:1]]
    return type(value).__name__


def shapes_of_all_commands(cluster):
    """Runs each command that prints JSON, and returns the shape of its first object."""
    a, b = cluster.daemon("a", "--http", "127.0.0.1:0"), cluster.daemon("b")
    shapes = {"serve": shape_of(a.ready), "error": shape_of(a.error("status", "none", code=3))}
    work = cluster.dir

    def run(command, *args, node=a, **options):
        first = node.lines(*command.split(), *args, **options)[0]
        shapes[command] = shape_of(first)
        return first

    run("space create", "s")
    run("put", "s", "key", input=content(1000))
    invite = run("invite", "s", "--write")
    run("join", invite["ticket"], node=b)
    run("wait", "s", node=b)
    for command in ("sync", "peer ls", "status"):
        run(command, "s", node=b)
    for command in ("ls", "events", "policy", "scope ls", "invite ls", "member ls"):
        run(command, "s")
    for command in ("id", "space ls", "author ls", "verify", "gc", "config", "token", "dashboard"):
        run(command)
    run("complete", "driftless sh")
    run("why", "s", "key")
    run("get", "s", "key", "-o", work / "value")
    run("evict", "s", "/")
    run("batch", "s", input='{"key": "other", "value": "text"}')
    run("rm", "s", "other")
    run("export", "s", work / "tree")
    run("import", "s", work / "tree", "--prefix", "copy")
    run("dag get", "s", run("dag put", "s", "--key", "block", input="block")["cid"])
    run("dag export", "s", "block", "-o", work / "car")
    run("dag import", "s", "car", work / "car")
    run("bundle inventory", "s", "-o", work / "inventory")
    run("bundle export", "s", "-o", work / "bundle")
    run("bundle import", "s", work / "bundle")
    for verb in ("add", "rm"):
        run(f"peer {verb}", "s", "127.0.0.1:1", node=b)
        del shapes[f"peer {verb}"]["error"]  # It is null until the dial has failed.
        run(f"scope {verb}", "s", "tree:x", node=b)
    run("author create", "second")
    run("author import", input=run("author export", "second")["secret"], node=b)
    run("author default", "default")
    run("author rm", "second")
    run("space key export", "s", "-o", work / "owner")
    run("space key import", work / "owner")
    run("member revoke", "s", b.id)
    run("invite revoke", "s", invite["invite"])
    run("space leave", "s")
    run("space resume", "s")
    run("space drop", "s", "--yes")

    run("share", work / "tree")
    eventually(lambda: a.keys("tree"))
    a.put("tree", "key", "newer")
    eventually(lambda: (work / "tree/key").exists() and a.lines("trash", "ls", "tree"))
    run("folder ls")
    for command in ("trash ls", "folder confirm", "folder revert"):
        run(command, "tree")
    run("trash restore", "tree", "key")
    run("folder rm", "tree")
    run("folder add", "tree", work / "tree")
    return shapes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="driftless-") as scratch:
        with Cluster(Path(scratch) / "store") as nodes:
            write_store(nodes, HERE / f"store-{sys.argv[1]}.tar.xz")
        with Cluster(Path(scratch) / "json") as nodes:
            lines = (
                f" {json.dumps(command)}: {json.dumps(shape)}"
                for command, shape in sorted(shapes_of_all_commands(nodes).items())
            )
            (HERE / "json-fields.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
