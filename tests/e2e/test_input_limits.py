"""Endless, huge and deeply nested input is refused. See docs/limits.md.

Each command runs with a cap on its memory and on the size of its files, so a failure harms nothing.
"""

import contextlib
import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from api_client import serve_http
from harness import DEADLINE, content
from ipld import CARV2_PRAGMA, RAW, car_blocks, car_header, car_section, cid_of, inline_cid

MIB = 1 << 20
CAPS = ["prlimit", f"--data={2048 * MIB}", f"--fsize={96 * MIB}", "--core=0"]
ZEROS = bytes(MIB)
HEADER = car_header(cid_of(RAW, b""))


@pytest.fixture
def capped(cluster):
    """A node with the space "s", and no daemon."""
    made = cluster.node("a", prefix=CAPS)
    made.run("space", "create", "s")
    return made


def refusal_of(node, args, pieces, code):
    """Feeds a command until it ends. Returns its message, and how many bytes it took."""
    process = node.spawn("--json", *args, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    taken = 0
    with contextlib.suppress(BrokenPipeError):
        for piece in pieces:
            taken += process.stdin.write(piece)
            assert taken < 1024 * MIB, "it is still reading"
    errors = process.communicate(timeout=DEADLINE)[1]
    assert process.returncode == code, errors
    return json.loads(errors)["message"], taken


def endless(start, piece=ZEROS):
    return itertools.chain([start], itertools.repeat(piece))


def peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@pytest.mark.parametrize(
    "piece, status, words",
    [(b"[", 400, "nested more than 32"), (b'{"a":', 400, "nested"), (b"{},", 413, "values")],
    ids=["lists", "objects", "many-values"],
)
def test_a_json_body_is_refused_before_it_takes_memory(cluster, piece, status, words):
    api = serve_http(cluster, "a", prefix=CAPS)
    before = peak_memory(api.node.process)
    answer = api.call("writeBatch", b"[" + piece * (16_000_000 // len(piece)), status=status)
    assert words in answer.json["message"]
    assert peak_memory(api.node.process) - before < 100 * MIB
    # Brackets in a string are no nesting.
    api.call("writeBatch", {"changes": [{"key": "k", "value": '\\"[{' * 1000}]})


@pytest.mark.parametrize(
    "line, words",
    [
        (b'{"key":"k","value":""}\n', "over 1048576 changes"),
        (b'{"key":"k","value":""}' + b" " * 60_000 + b"\n", "over 256 MiB"),
        (b" " * 60_000 + b"\n", "over 256 MiB"),
    ],
    ids=["short-lines", "long-lines", "blank-lines"],
)
def test_an_endless_batch_is_refused(capped, line, words):
    pieces = itertools.repeat(line * (MIB // len(line)))
    message, _ = refusal_of(capped, ["batch", "s"], pieces, code=2)
    assert words in message and "nothing was written" in message
    assert capped.keys("s") == []


@pytest.mark.parametrize("daemon", [False, True], ids=["no-daemon", "daemon"])
@pytest.mark.parametrize(
    "args, code, words",
    [
        (["dag", "import", "s", "k", "-"], 1, "is this a CAR file?"),
        (["bundle", "import", "s", "-"], 2, "not a bundle"),
        (["bundle", "export", "s", "-o", "/dev/null", "--for", "-"], 2, "not an inventory"),
        (["dag", "put", "s"], 2, "too large"),
        (["join", "-"], 2, "too large"),
        (["author", "import"], 2, "too large"),
        (["space", "key", "import", "-"], 2, "too large"),
    ],
    ids=["car", "bundle", "inventory", "block", "ticket", "author-key", "owner-key"],
)
def test_endless_zeros_are_refused_at_their_start(capped, daemon, args, code, words):
    if daemon:
        capped.start()
    message, taken = refusal_of(capped, args, itertools.repeat(ZEROS), code)
    assert words in message
    assert taken < 4 * MIB


def test_a_device_that_is_named_as_the_file_is_refused_at_its_start(capped):
    car = capped.error("dag", "import", "s", "k", "/dev/zero", code=1)
    assert "is this a CAR file?" in car["message"]
    assert "not a bundle" in capped.error("bundle", "import", "s", "/dev/zero", code=2)["message"]


def test_a_good_start_does_not_let_zeros_through(capped):
    message, taken = refusal_of(capped, ["dag", "import", "s", "k"], endless(HEADER), code=1)
    assert "CAR block" in message and taken < 4 * MIB

    bundle = capped.run("bundle", "export", "s", "-o", "-").stdout
    message, taken = refusal_of(capped, ["bundle", "import", "s", "-"], endless(bundle), code=1)
    assert "past its end" in message and taken < 4 * MIB


def test_a_piped_bundle_that_is_damaged_keeps_what_came_before(cluster, capped):
    capped.put("s", "small", "kept")
    capped.put("s", "large", content(3 * MIB))
    bundle = capped.run("bundle", "export", "s", "-o", "-").stdout
    b = cluster.node("b", prefix=CAPS)
    b.run("join", capped.invite("s"), "--peer", "127.0.0.1:1", code=4)
    message, _ = refusal_of(b, ["bundle", "import", "s", "-"], endless(bundle[:MIB]), code=1)
    assert "checksum" in message
    assert b.holds("s", "small", "kept")


def test_a_car_cannot_have_endless_padding_or_inline_blocks(capped):
    far = CARV2_PRAGMA + bytes(16) + (1 << 60).to_bytes(8, "little") + bytes(16)
    message, taken = refusal_of(capped, ["dag", "import", "s", "k"], endless(far), code=1)
    assert "64 MiB of padding" in message and taken < 4 * MIB

    capped.start()
    inline = car_section(inline_cid(RAW, ZEROS))
    message, _ = refusal_of(capped, ["dag", "import", "s", "k"], endless(HEADER, inline), code=1)
    assert "128 MiB of inline blocks" in message


def test_a_car_cannot_have_endless_empty_blocks(capped):
    empty = car_section(inline_cid(RAW, b"")) * 100_000
    capped.start()
    message, _ = refusal_of(capped, ["dag", "import", "s", "k"], endless(HEADER, empty), code=1)
    assert "over 10000000 blocks" in message


def test_the_index_of_a_piped_car_is_read_so_that_its_writer_does_not_fail(capped):
    payload = HEADER + car_blocks({cid_of(RAW, b""): b""})
    places = (51, len(payload), 51 + len(payload))
    car = CARV2_PRAGMA + bytes(16) + b"".join(n.to_bytes(8, "little") for n in places) + payload
    process = capped.spawn("dag", "import", "s", "k", stdin=subprocess.PIPE)
    assert process.stdin.write(car + bytes(MIB // 2)) == len(car) + MIB // 2
    process.communicate(timeout=DEADLINE)
    assert process.returncode == 0


@pytest.mark.parametrize(
    "args, pieces",
    [
        (["put", "s", "k"], endless(b"")),
        (["dag", "import", "s", "k"], endless(HEADER, car_blocks({cid_of(RAW, ZEROS): ZEROS}))),
    ],
    ids=["content", "car"],
)
def test_piped_input_leaves_the_disks_reserve_free(capped, args, pieces):
    # Others use this disk too, so the reserve is more than all of it.
    capped.run("config", "reserve", 2 * shutil.disk_usage(capped.dir).total)
    message, taken = refusal_of(capped, args, pieces, code=1)
    assert "no room" in message and taken < 4 * MIB


def test_piped_content_stops_at_the_quota(capped):
    capped.run("config", "quota", "2MiB")
    message, taken = refusal_of(capped, ["put", "s", "k"], endless(b""), code=1)
    assert "quota" in message and taken < 4 * MIB
    capped.put("s", "k", content(MIB))


DOTTED = ".".join("a" * 100_000)


@pytest.mark.parametrize(
    "text",
    [
        f"{DOTTED} = 1",
        f"[{DOTTED}]",
        f"[[{DOTTED}]]",
        f"x = {{ y = '''it's'''', z = \"\\\"#\", {DOTTED} = 1 }}",
        "x = [" + ("{" + DOTTED[:1999] + " = [\n") * 100 + "]}" * 100 + "]",
    ],
    ids=["key", "table", "list-of-tables", "after-strings", "over-many-lines"],
)
def test_a_deeply_nested_config_is_refused(capped, text):
    (capped.dir / "config.toml").write_text(f"# A comment\n{text}\n")
    for args in (["id"], ["config"], ["config", "name", "x"]):
        assert "line 2: it is nested too deeply" in capped.error(*args, code=1)["message"]


def test_dots_in_a_configs_strings_and_comments_are_no_nesting(capped):
    hosts = [f"host{number}.example.org" for number in range(200)]
    text = f"# it's {'.[{' * 200}\nname = '''{'.' * 200}'''\nhttp-hosts = {json.dumps(hosts)}\n"
    (capped.dir / "config.toml").write_text(text)
    assert capped.json("config", "http-hosts")["value"] == ",".join(hosts)


def test_a_setting_cannot_make_the_config_too_large_to_read(capped):
    (capped.dir / "config.toml").write_text("#" * (256 * 1024 - 10) + "\n")
    assert "would be over" in capped.error("config", "name", "x" * 100, code=2)["message"]
    capped.run("id")
