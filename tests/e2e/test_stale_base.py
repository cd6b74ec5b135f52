"""A write that is based on old heads never replaces its own author's newer value in silence."""

import pytest
from api_client import serve_http


@pytest.fixture
def api(cluster):
    return serve_http(cluster, "a")


def heads(api):
    return [head["entry"] for head in api.node.ls("s", "--heads", "--deleted", "k")]


def write(api, based_on, status=None, **change):
    changes = [{"key": "k", "based_on": based_on, **change}]
    return api.json("writeBatch", {"changes": changes}, status=status)


@pytest.mark.parametrize("second", [{"value": "second"}, {"value": "x" * 999}, {"delete": True}])
def test_an_authors_second_write_on_the_same_base_is_refused(api, second):
    api.node.put("s", "k", "base")
    base = heads(api)
    write(api, base, value="first")
    assert write(api, base, status=412, **second)["error"] == "condition"
    assert api.node.get("s", "k") == b"first"
    write(api, heads(api), value="third")
    assert api.node.get("s", "k") == b"third"


def test_another_authors_write_stays_as_a_conflict(api):
    api.node.run("author", "create", "ann")
    api.node.put("s", "k", "base")
    base = heads(api)
    api.node.put("s", "k", "ann's", "--author", "ann")
    write(api, base, value="mine")
    assert len(heads(api)) == 2


def test_a_key_that_its_author_deleted_can_be_written_on_no_base(api):
    api.node.put("s", "k", "old")
    api.node.run("rm", "s", "k")
    write(api, [], value="new")
    assert api.node.get("s", "k") == b"new"


def test_an_author_cannot_ask_to_keep_its_own_value_as_a_conflict(api):
    api.node.put("s", "k", "old")
    assert write(api, [], status=412, value="new", if_heads=heads(api))["error"] == "condition"
    assert api.node.get("s", "k") == b"old"
