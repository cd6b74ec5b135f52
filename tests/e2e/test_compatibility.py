"""What released versions stored, printed and sent must still work. See released/README.md."""

import json
import re
import tarfile
from pathlib import Path

import pytest
from harness import ROOT, converged, eventually
from released.record import answers_of, shapes_of_all_commands

RELEASED = Path(__file__).with_name("released")
FORMATS = sorted(path.name.split(".")[0] for path in RELEASED.glob("store-*.tar.xz"))


def assert_includes(now, then, where):
    """A later release may add fields, and nothing else."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{where} lacks {name}"
            assert_includes(now[name], value, f"{where}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_includes(now[index], value, f"{where}[{index}]")
    else:
        assert now == then, where


@pytest.fixture(params=FORMATS)
def old(request, cluster):
    """The node of an earlier release, with the `answers` that it gave then."""
    with tarfile.open(RELEASED / f"{request.param}.tar.xz") as archive:
        archive.extractall(cluster.dir)
    node = cluster.node("old")
    node.answers = json.loads((cluster.dir / "answers.json").read_text())
    return node


def test_a_released_store_opens_whole(old):
    assert old.json("verify")["ok"]
    assert_includes(answers_of(old), old.answers, "answers")


def test_a_released_store_syncs_and_its_ticket_and_bundle_work(cluster, old):
    ticket = (cluster.dir / "ticket").read_text()
    carrier = cluster.node("carrier")
    carrier.run("join", ticket, "--peer", "127.0.0.1:1", code=4)
    carrier.run("bundle", "import", "s", cluster.dir / "bundle")
    assert carrier.status("s")["fingerprint"] == old.status("s")["fingerprint"]

    old.start()
    new = cluster.daemon("new")
    new.join(ticket, "--peer", old.address)
    # The writes replace only entries that have arrived, and no node here holds "missing".
    eventually(lambda: new.status("s")["fingerprint"] == old.status("s")["fingerprint"])
    new.put("s", "conflict", "settled")
    new.put("s", "missing", "found")
    old.run("policy", "s", "all")
    eventually(lambda: converged("s", old, new))
    assert new.holds("s", "large", old.get("s", "large"))


def test_a_released_folder_knows_which_files_are_unedited(cluster, old):
    old.put("folder", "kept", "changed")
    old.start()
    old.run("folder", "add", "folder", cluster.dir / "folder")
    # Without its records, it would keep the old file as a conflict copy.
    eventually(lambda: (cluster.dir / "folder/kept").read_text() == "changed")
    assert sorted(path.name for path in (cluster.dir / "folder").glob("[!.]*")) == ["gone", "kept"]


# Later stores notice that the unpacked folder is a copy, and so take no missing file for deleted.
@pytest.mark.parametrize("old", ["store-1"], indirect=True)
def test_a_released_folder_is_taken_up_where_it_was(cluster, old):
    (cluster.dir / "folder/gone").unlink()
    old.start()
    old.run("folder", "add", "folder", cluster.dir / "folder")
    # Without its records, it would bring the file back.
    eventually(lambda: old.keys("folder") == ["kept"])


def test_every_released_json_field_is_still_printed(cluster):
    released = json.loads((RELEASED / "json-fields.json").read_text())
    assert_includes(shapes_of_all_commands(cluster), released, "driftless")


def wire_fields():
    """Lines such as "Knock.tag = 1 bytes", for each field and each value of an enum."""
    text = re.sub(r"//.*", "", (ROOT / "proto/wire.proto").read_text())
    for block, body in re.findall(r"^(?:message|enum) (\w+) \{(.*?)^\}", text, re.M | re.S):
        for kind, name, number in re.findall(r"^ *([\w ]*?) ?(\w+) = (\d+);", body, re.M):
            yield f"{block}.{name} = {number} {kind}".strip()


def test_every_released_field_of_the_wire_keeps_its_number_and_type():
    released = set((RELEASED / "wire-fields.txt").read_text().splitlines())
    assert released and released <= set(wire_fields())
