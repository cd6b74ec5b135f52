"""What one operation costs after many others: earlier writes, deletes and other writers."""

from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from rig import SPACE, Node, Row, clear, entry_key, medians, ratio_row, timed


def first_and_last(work: Path, count: int, key_of: Callable[[int], str]) -> list[float]:
    """A daemon's processor time for a write, among the first and the last 200 of a run.

    Two daemons make those writes in turn, because a machine's speed drifts during a run.
    """
    with Node(work / "a").serving() as fresh, Node(work / "b").serving() as aged:
        apis = {}
        for node in (fresh, aged):
            node.create()
            apis[node] = node.api()

        def cost(node: Node, number: int) -> float:
            path = f"spaces/{SPACE}/keys/{key_of(number)}"
            return node.cpu_for(lambda: apis[node].raw("PUT", path, b"%1000d" % number))

        for number in range(count - 200):
            cost(aged, number)
        costs = [(cost(fresh, n), cost(aged, count - 200 + n)) for n in range(200)]
    clear(work / "a", work / "b")
    return medians(costs)


def runs_of_writes(work: Path, runs: int) -> Iterator[Row]:
    for name, count, key_of in [
        ("The 4,000th of a run of single HTTP writes", 4000, entry_key),
        ("The 2,000th overwrite of one key", 2000, lambda _: "key"),
    ]:
        first, last = medians([first_and_last(work, count, key_of) for _ in range(runs)])
        measured = f"{last * 1e6:.0f} µs of CPU, and {first * 1e6:.0f} µs for the first"
        yield ratio_row(name, measured, last / first, 1.2)


def tombstones(work: Path, runs: int) -> Row:
    with Node(work / "a").serving() as clean, Node(work / "b").serving() as littered:
        clean.create()
        littered.create()
        littered.fill(0, 200_000)
        for folder in range(200):
            littered.run("rm", SPACE, f"d{folder:05}", "-r")
        for node in (clean, littered):
            node.write(["the last key"])
        apis = [clean.api(), littered.api()]
        path = f"spaces/{SPACE}/entries?limit=1"
        assert [entry["key"] for entry in apis[1].get(path)["entries"]] == ["the last key"]
        samples = [[timed(lambda: api.get(path)) for api in apis] for _ in range(20 * runs)]
    clear(work / "a", work / "b")
    none, behind = medians(samples)
    measured = f"{behind * 1e6:.0f} µs over HTTP, and {none * 1e6:.0f} µs behind none"
    return ratio_row("Listing one key behind 200,000 tombstones", measured, behind / none, 2)


def many_writers(work: Path) -> Row:
    with Node(work / "a").serving() as node:
        node.create()
        api = node.api()

        def bytes_for_a_write(author: int) -> int:
            before = node.written_bytes()
            api.raw("PUT", f"spaces/{SPACE}/keys/key?author=writer-{author}", b"%d" % before)
            return node.written_bytes() - before

        for author in range(400):
            api.post("authors", name=f"writer-{author}")
            bytes_for_a_write(author)
        written = median(map(bytes_for_a_write, range(9))) / 1000
    name = "A write to a key that 400 writers have written"
    return Row(name, f"{written:,.1f} KB written", "< 64 KB", written < 64)


def after_many(work: Path, runs: int) -> Iterator[Row]:
    yield from runs_of_writes(work, runs)
    yield tombstones(work, runs)
    yield many_writers(work)
