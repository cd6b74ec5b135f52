"""A link on which every connection is cut after a few kilobytes still carries everything."""

import pytest
from harness import content, converged, eventually
from ipld import DAG_CBOR, RAW, cbor_list, cid_of, link, read_car, write_car

KIB = 1024
SHORT = 32 * KIB


def member(cluster, a, **options):
    """A new daemon that reaches `a` through a proxy, and the proxy."""
    proxy = cluster.proxy(a.address, **options)
    node = cluster.daemon("b")
    node.join(a.invite("s"), "--peer", proxy.address)
    return node, proxy


@pytest.mark.parametrize("size", [40 * KIB, 64 * KIB, 150 * KIB])
def test_a_blob_that_is_larger_than_a_connection_arrives(cluster, a, size):
    a.put("s", "k", content(size))
    b, proxy = member(cluster, a, cut_after=SHORT)
    eventually(lambda: b.holds("s", "k", content(size)))
    assert proxy.cuts >= size // SHORT


def test_a_change_to_a_very_large_blob_arrives(cluster, a):
    """The hashes of its groups alone are more than a connection carries."""
    old = content(17 * KIB * KIB)
    a.put("s", "k", old)
    b, proxy = member(cluster, a)
    eventually(lambda: b.holds("s", "k"))
    proxy.cut_after = SHORT
    proxy.cut()
    new = content(40 * KIB) + old[40 * KIB :]
    a.put("s", "k", new)
    eventually(lambda: b.holds("s", "k", new))


def test_linked_blocks_with_another_hash_arrive(cluster, a):
    leaf = content(100 * KIB)
    padding = b"\x59" + (40 * KIB).to_bytes(2, "big") + content(40 * KIB)
    root = cbor_list(link(cid_of(RAW, leaf)), padding)
    blocks = {cid_of(RAW, leaf): leaf, cid_of(DAG_CBOR, root): root}
    a.run("dag", "import", "s", "k", "-", input=write_car(cid_of(DAG_CBOR, root), blocks))
    b, _ = member(cluster, a, cut_after=SHORT)
    eventually(lambda: converged("s", a, b))
    assert read_car(b.run("dag", "export", "s", "k").stdout) == blocks


@pytest.mark.parametrize("size", [256, 260])
def test_more_entries_and_small_blobs_than_one_connection_can_name_arrive(cluster, a, size):
    a.batch("s", {f"{number}": content(size // 2, number).hex() for number in range(1100)})
    b, _ = member(cluster, a, cut_after=SHORT)
    eventually(lambda: converged("s", a, b))


def test_a_released_peer_that_gives_small_blobs_only_whole_is_asked_for_them_whole(
    cluster, released
):
    a = cluster.daemon("a", binary=released)
    a.run("space", "create", "s")
    a.put("s", "k", content(60 * KIB))
    b, proxy = member(cluster, a, cut_after=SHORT)
    eventually(lambda: proxy.cuts >= 4)
    proxy.cut_after = None
    eventually(lambda: b.holds("s", "k", content(60 * KIB)))
