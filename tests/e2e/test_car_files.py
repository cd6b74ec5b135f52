"""A CAR file comes out as it went in, or its import says what it would lose."""

import json

import pytest
from harness import content
from ipld import (
    DAG_CBOR,
    DAG_JSON,
    DAG_PB,
    RAW,
    car_blocks,
    car_header,
    cbor_list,
    cid_of,
    cid_text,
    inline_cid,
    link,
    read_car,
)

DAG_JOSE = 0x85
LEAF, OTHER = content(1000, "leaf"), content(1000, "other")
LEAF_CID, OTHER_CID = cid_of(RAW, LEAF), cid_of(RAW, OTHER)


def blocks_of(*pairs):
    return {cid_of(codec, block): block for codec, block in pairs}


def json_linking_to(cid):
    return json.dumps({"to": [{"/": cid_text(cid)}]}, separators=(",", ":")).encode()


def under_first(*pairs):
    """The roots and blocks of a file whose only root is its first block."""
    return [cid_of(*pairs[0])], blocks_of(*pairs)


def behind_inline(codec, node):
    inline = inline_cid(codec, node)
    roots, blocks = under_first((DAG_CBOR, cbor_list(link(inline))), (RAW, LEAF))
    return roots, {**blocks, inline: node}


TO_LEAF = cbor_list(link(LEAF_CID))
NOTE = inline_cid(RAW, b"note")
# Files with blocks that their first root does not lead to.
UNLINKED = {
    "two-roots": ([LEAF_CID, OTHER_CID], blocks_of((RAW, LEAF), (RAW, OTHER))),
    "stray-block": under_first((RAW, LEAF), (RAW, OTHER)),
    "inline-second-root": ([LEAF_CID, NOTE], {LEAF_CID: LEAF, NOTE: b"note"}),
    "stray-inline-block": ([LEAF_CID], {LEAF_CID: LEAF, NOTE: b"note"}),
}
# Files whose root leads to every block, but by links that nodes do not follow.
UNFOLLOWED = {
    "dag-json": under_first((DAG_JSON, json_linking_to(LEAF_CID)), (RAW, LEAF)),
    "dag-json-below-dag-cbor": under_first(
        (DAG_CBOR, cbor_list(link(cid_of(DAG_JSON, json_linking_to(LEAF_CID))))),
        (DAG_JSON, json_linking_to(LEAF_CID)),
        (RAW, LEAF),
    ),
    "inline-dag-cbor": behind_inline(DAG_CBOR, TO_LEAF),
    "inline-dag-pb": behind_inline(DAG_PB, b"\x12\x26\x0a\x24" + LEAF_CID),
    "inline-dag-json": behind_inline(DAG_JSON, json_linking_to(LEAF_CID)),
    "unknown-codec": under_first((DAG_JOSE, b"signed " + LEAF_CID), (RAW, LEAF)),
}
ROOTLESS = {
    "no-root": ([], blocks_of((RAW, LEAF))),
    "inline-root": (
        [inline_cid(DAG_CBOR, TO_LEAF)],
        {inline_cid(DAG_CBOR, TO_LEAF): TO_LEAF, LEAF_CID: LEAF},
    ),
}
AWKWARD = UNLINKED | UNFOLLOWED | ROOTLESS


def car_of(roots, blocks):
    return car_header(*roots) + car_blocks(blocks)


def assert_exports(node, key, roots, blocks):
    car = node.run("dag", "export", "s", key).stdout
    assert car.startswith(car_header(*roots))
    assert read_car(car) == blocks


@pytest.mark.parametrize("name", UNLINKED)
def test_an_import_says_how_many_blocks_its_root_does_not_lead_to(node, name):
    car = car_of(*UNLINKED[name])
    assert node.json("dag", "import", "s", "doc", input=car)["dropped"] == 1
    warning = node.run("dag", "import", "s", "doc", input=car).stderr.decode()
    assert "cannot keep 1 of the file's blocks" in warning and "--all" in warning
    assert_exports(node, "doc", [LEAF_CID], {LEAF_CID: LEAF})

    chosen = node.run("dag", "import", "s", "doc", "--root", cid_text(LEAF_CID), input=car)
    assert chosen.stderr == b""


@pytest.mark.parametrize("name", UNFOLLOWED)
def test_blocks_that_the_root_needs_are_dropped_only_on_request(a, name):
    roots, blocks = UNFOLLOWED[name]
    car, root = car_of(roots, blocks), cid_text(roots[0])
    a.put("s", "doc", "before")
    message = a.error("dag", "import", "s", "doc", input=car, code=2)["message"]
    assert message.startswith("1 of the file's blocks would be lost")
    assert "--all" in message and f"--root {root}" in message
    assert a.get("s", "doc") == b"before"

    assert a.json("dag", "import", "s", "doc", "--root", root, input=car)["dropped"] == 1
    assert a.get("s", "doc") == blocks[roots[0]]


@pytest.mark.parametrize("name", AWKWARD)
def test_a_whole_file_reaches_a_peer_and_comes_out_the_same(cluster, a, name):
    roots, blocks = AWKWARD[name]
    imported = a.json("dag", "import", "s", "doc", "--all", input=car_of(roots, blocks))
    assert imported["missing"] == 0
    b = cluster.node("b")
    b.join(a.invite("s"))
    assert_exports(b, "doc", roots, blocks)
    assert b.json("dag", "export", "s", "doc") == imported


def test_a_released_node_carries_a_whole_file(cluster, a, released):
    roots, blocks = UNFOLLOWED["dag-json"]
    a.run("dag", "import", "s", "doc", "--all", input=car_of(roots, blocks))
    old = cluster.node("old", binary=released)
    old.join(a.invite("s"))
    car = old.run("dag", "export", "s", "doc").stdout
    assert read_car(car).items() > blocks.items()

    fresh = cluster.node("fresh")
    fresh.run("space", "create", "s")
    fresh.run("dag", "import", "s", "doc", input=car)
    assert_exports(fresh, "doc", roots, blocks)


def test_a_whole_file_may_have_more_stray_blocks_than_one_block_can_link_to(a):
    blocks = {inline_cid(RAW, b"%0240d" % number): b"%0240d" % number for number in range(9000)}
    blocks[LEAF_CID] = LEAF
    a.run("dag", "import", "s", "doc", "--all", input=car_of([], blocks))
    assert_exports(a, "doc", [], blocks)


@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_a_file_that_loses_nothing_keeps_its_own_root(a, flags):
    plain_json = b'{"text":"no link","data":{"/":{"bytes":"YQ"}}}'
    root = cbor_list(link(NOTE), link(LEAF_CID), link(cid_of(DAG_JSON, plain_json)))
    roots, blocks = under_first((DAG_CBOR, root), (RAW, LEAF), (DAG_JSON, plain_json))
    blocks[NOTE] = b"note"
    imported = a.json("dag", "import", "s", "doc", *flags, input=car_of(roots, blocks))
    assert imported == {"root": cid_text(roots[0]), "blocks": 3, "missing": 0}
    assert_exports(a, "doc", roots, blocks)


def test_a_second_root_under_the_first_needs_no_flag(a):
    roots, blocks = under_first((DAG_CBOR, TO_LEAF), (RAW, LEAF))
    a.run("dag", "import", "s", "doc", input=car_of([*roots, LEAF_CID], blocks))
    assert_exports(a, "doc", roots, blocks)


@pytest.mark.parametrize("name", ["dag-json", "inline-dag-cbor"])
def test_an_absent_block_behind_such_a_link_counts_as_missing(a, name):
    roots, blocks = UNFOLLOWED[name]
    rest = {cid: block for cid, block in blocks.items() if cid != LEAF_CID}
    assert a.json("dag", "import", "s", "doc", input=car_of(roots, rest))["missing"] == 1
    assert a.json("dag", "export", "s", "doc", code=4)["missing"] == 1


def test_an_inline_block_that_differs_from_its_cid_is_refused(a):
    car = car_of([LEAF_CID], {LEAF_CID: LEAF, NOTE: b"other"})
    assert "does not match" in a.error("dag", "import", "s", "doc", input=car, code=1)["message"]


def test_inline_blocks_cannot_nest_without_end(a):
    block = b"\x00"
    for _ in range(17):
        block = link(inline_cid(DAG_CBOR, block))
    car = car_of(*under_first((DAG_CBOR, block)))
    assert "more than 16 deep" in a.error("dag", "import", "s", "doc", input=car, code=1)["message"]
    assert a.keys("s") == []
