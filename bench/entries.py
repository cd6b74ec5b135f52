"""Workloads of small entries: first sync, differences, latency, start-up, idling and scale."""

import contextlib
import random
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator, Sequence

from link import Link
from rig import BIN, SPACE, Node, Row, clear, entry_key, medians, output, probe, timed

MILLION = 1_000_000

# A sender and a receiver.
Pair = tuple[Node, Node]


def check_converged(a: Node, b: Node) -> None:
    assert a.run("status", SPACE)["fingerprint"] == b.run("status", SPACE)["fingerprint"]


def copy_once(sender: Node, receiver: Node, ticket: str) -> tuple[float, float]:
    """Seconds for a first sync, and the higher of the two peaks of memory. `sender` is serving."""
    clear(receiver.directory)
    with receiver.serving():
        seconds = timed(lambda: receiver.catch_up(ticket, sender.address))
        check_converged(sender, receiver)
        return seconds, max(sender.peak_megabytes(), receiver.peak_megabytes())


def visit(a: Node, b: Node, *flags: str) -> dict[str, float]:
    result: dict[str, float] = {}
    seconds = timed(lambda: result.update(b.run("sync", SPACE, "--peer", a.address, *flags)))
    check_converged(a, b)
    moved = result["bytes_sent"] + result["bytes_received"]
    return {"rounds": result["rounds"], "seconds": seconds, "bytes": moved}


def in_turn(
    runs: int, pairs: Sequence[Pair], measure: Callable[[Node, Node], dict[str, float]]
) -> list[dict[str, float]]:
    """Measures the pairs in turn, and gives the median of each figure for each pair."""
    rounds = [[measure(*pair) for pair in pairs] for _ in range(runs)]
    return [
        {name: median(result[name] for result in results) for name in results[0]}
        for results in zip(*rounds)
    ]


def write_latency(a: Node, b: Node) -> dict[str, float]:
    return dict(probe("latency", a.directory, b.directory, SPACE, 500))


def differences(a: Node, b: Node, count: int, suffix: str, *flags: str) -> dict[str, float]:
    """Writes scattered keys in one batch, and syncs. `beyond` leaves out their encoded size.

    With a suffix the keys are new. Without, each side has `count` entries that the other lacks.
    """
    numbers = random.sample(range(MILLION), count)
    a.write([entry_key(number) + suffix for number in numbers])
    cost = visit(a, b, *flags)
    parcel = probe("parcel", *numbers)
    return {**cost, "beyond": cost["bytes"] - parcel["bytes"]}


def million(work: Path, runs: int) -> Iterator[Row]:
    a, b = Node(work / "a"), Node(work / "b")
    with a.serving():
        ticket = a.create()
        a.fill(0, MILLION)
    with a.serving():
        rounds = []
        for _ in range(runs):
            clear(work / "floor")
            floor = probe("floor", work / "floor", MILLION)["seconds"]
            rounds.append((floor, *copy_once(a, b, ticket)))
        floor, seconds, memory = medians(rounds)
        yield Row(
            "First sync, 1M small entries",
            f"{seconds:.1f} s, {seconds / floor:.1f}× RocksDB's {floor:.1f} s; {memory:.0f} MB",
            "≤ 1.5× RocksDB alone, < 300 MB",
            seconds <= 1.5 * floor and memory < 300,
        )
        with b.serving(), Node(work / "c").serving() as c, Node(work / "d").serving() as d:
            ticket = c.create()
            c.fill(0, 1000)
            d.catch_up(ticket, c.address)
            b.run("wait", SPACE)
            yield from beside_a_thousand([(a, b), (c, d)], runs)
            yield from scattered_differences(a, b)
        starts = []
        for _ in range(runs):
            a.fill(0, 60_000)
            a.stop(kill=True)
            starts.append(timed(a.start) + timed(lambda: a.run("status", SPACE)))
    start = median(starts)
    yield Row("Start to first answer after a kill, 1M", f"{start:.2f} s", "< 0.5 s", start < 0.5)


def beside_a_thousand(pairs: Sequence[Pair], runs: int) -> Iterator[Row]:
    """The first pair has a million entries, and the second a thousand. It disconnects both."""
    latency, small = in_turn(runs, pairs, write_latency)
    ratio = latency["median_ms"] / small["median_ms"]
    yield Row(
        "A 1 KiB write, to readable on a peer, at 1M entries",
        f"median {latency['median_ms']:.2f} ms, p99 {latency['p99_ms']:.1f} ms, "
        f"{ratio:.2f}× the median at 1,000",
        "< 5 ms, < 25 ms, ≤ 1.5×",
        latency["median_ms"] < 5 and latency["p99_ms"] < 25 and ratio <= 1.5,
    )
    yield Row("Single durable writes, one after another", f"{latency['writes_per_second']:.0f}/s")
    for sender, receiver in pairs:
        receiver.run("peer", "rm", SPACE, sender.address)
    idle, small_idle = in_turn(4 * runs + 1, pairs, visit)
    ratio = idle["seconds"] / small_idle["seconds"]
    yield Row(
        "Nothing differs, 1M",
        f"{idle['rounds']} round trip, {idle['bytes']} B, {ratio:.2f}× the time at 1,000",
        "1, < 400 B, ≤ 2×",
        idle["rounds"] == 1 and idle["bytes"] < 400 and ratio <= 2,
    )


def scattered_differences(a: Node, b: Node) -> Iterator[Row]:
    for count, flags, rounds, most in [
        (100, (), 2, 2_000),
        (100, ("--no-cursor",), 4, 80_000),
        (10_000, ("--no-cursor",), None, 4_000_000),
    ]:
        for kind, suffix in [("new keys", "+"), ("overwrites", "")]:
            cost = differences(a, b, count, suffix, *flags)
            yield Row(
                f"{count:,} scattered {kind} in 1M, {'stranger' if flags else 'known peer'}",
                f"{cost['rounds']} round trips, {cost['beyond'] / 1000:,.1f} KB beyond the "
                f"entries, {cost['seconds']:.2f} s",
                (f"{rounds}, " if rounds else "") + f"< {most // 1000:,} KB",
                cost["beyond"] < most and cost["rounds"] <= (rounds or cost["rounds"]),
            )


def idling(work: Path, _runs: int) -> Iterator[Row]:
    with Node(work / "relay").serving() as relay, Node(work / "b").serving() as node:
        with Node(work / "a").serving() as writer:
            ticket = writer.create()
            writer.write([entry_key(number) for number in range(10_000)], size=300)
            relay.catch_up(ticket, writer.address, policy="none")
        link = Link(relay.address)
        node.run("join", ticket, "--peer", link.address)
        assert node.run("wait", SPACE, "--timeout", "5s", code=4)["missing"] == 10_000
        before, cpu = link.bytes, node.cpu_seconds()
        time.sleep(60)
        moved, share = link.bytes - before, (node.cpu_seconds() - cpu) / 60
    yield Row(
        "Idle for a minute, with 10,000 unheld wants",
        f"{moved} B, {share:.3%} of a core",
        "< 1 KB, < 0.1%",
        moved < 1000 and share < 0.001,
    )


def narrow_neighbours(work: Path, _runs: int) -> Iterator[Row]:
    """A node wants content that nobody holds, and its neighbours each follow one folder."""
    with contextlib.ExitStack() as stack:
        node, *others = (stack.enter_context(Node(work / name).serving()) for name in "abcdef")
        with Node(work / "writer").serving() as writer:
            ticket = writer.create()
            writer.write([entry_key(number) for number in range(10_000)], size=300)
            node.catch_up(ticket, writer.address, policy="none")
        node.run("policy", SPACE, "all")
        for number, other in enumerate(others):
            other.run("join", ticket, "--scope", f"tree:d{number:05}", "--peer", node.address)
            other.run("wait", SPACE, "--entries")
        time.sleep(20)
        before = node.traffic()
        time.sleep(60)
        moved = node.traffic() - before
        assert node.run("status", SPACE)["missing"] == 10_000
    name = "Idle with 10,000 unheld wants and neighbours that follow less"
    yield Row(f"{name}: one minute", f"{moved} B", "< 1 KB", moved < 1000)

    # Neighbours are replaced too seldom for a real minute to show what a new one costs.
    report = output(BIN / "test_sim", "--gtest_filter=Cost.*", codes=(0, 1))
    moved = int(report.split("idle with narrower neighbours: ")[1].split()[0])
    yield Row(f"{name}: a simulated hour", f"{moved} B a minute", "< 1 KB", moved < 1000)


def scale(work: Path, _runs: int) -> Iterator[Row]:
    """One side's work to find ten differences, by the stored tree and by rebuilding each round."""
    a = Node(work / "a")
    ticket = a.create()
    filled = 0
    copies, floors = [], []
    for size in (10**power for power in range(3, 8)):
        with a.serving():
            a.fill(filled, size)
        filled = size
        tree, rebuild = (probe(method, a.directory, size) for method in ("tree", "rebuild"))
        assert tree["fingerprint"] == rebuild["fingerprint"]
        numbers = {f"tree {name}": tree[name] for name in ("seconds", "megabytes")}
        numbers |= {f"rebuild {name}": rebuild[name] for name in ("seconds", "megabytes")}
        yield Row(
            f"Finding ten differences in {size:,}",
            f"{tree['seconds'] * 1000:.0f} ms and {tree['megabytes']:.0f} MB; rebuilding each "
            f"round, {rebuild['seconds'] * 1000:,.0f} ms and {rebuild['megabytes']:,.0f} MB",
            numbers={"entries": size, **numbers},
        )
        if size >= MILLION:
            with a.serving():
                copies.append(copy_once(a, Node(work / "b"), ticket))
            clear(work / "floor")
            floors.append(probe("floor", work / "floor", size)["seconds"])
    (one, little), (ten, much) = copies
    yield Row(
        "First sync, ten times 1M small entries",
        f"{ten / one:.1f}× the time (RocksDB alone: {floors[1] / floors[0]:.1f}×); "
        f"{little:.0f} MB resident, then {much:.0f} MB",
        "≤ 10× the time",
        ten <= 10 * one,
    )
