"""What other spaces cost: thousands of idle ones, subscriptions to them, and one that is busy."""

import contextlib
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator, Sequence, TypeVar

from link import Link
from rig import MIB, SPACE, Api, Node, Row
from rig import entry_key, make_files, medians, output, probe, ratio_row, timed, until

SPACES = 10_000
T = TypeVar("T")


def for_each(node: Node, items: Sequence[str], action: Callable[[Api, str], T]) -> list[T]:
    """Makes the calls on eight connections, so that they share flushes."""

    def part(first: int) -> list[T]:
        api = node.api()
        return [action(api, item) for item in items[first::8]]

    with ThreadPoolExecutor(8) as pool:
        return [result for results in pool.map(part, range(8)) for result in results]


def make_space(api: Api, name: str) -> str:
    api.post("spaces", name=name)
    api.raw("PUT", f"spaces/{name}/keys/text", b"a short document")
    return str(api.post(f"spaces/{name}/invites", write=True)["ticket"])


def write_cost(name: str, node: Node, alone: Node, runs: int) -> Row:
    """Compares the processor time of a write on `node` with that on a node that has one space."""

    def cost(writer: Node) -> float:
        api, path = writer.api(), f"spaces/{SPACE}/keys/{time.time_ns()}"
        return writer.cpu_for(lambda: [api.raw("PUT", f"{path}/{n}", b"x") for n in range(200)])

    among, single = medians([(cost(node) / 200, cost(alone) / 200) for _ in range(runs)])
    measured = f"{among * 1e6:.0f} µs of CPU, and {single * 1e6:.0f} µs with one space"
    return ratio_row(name, measured, among / single, 1.2)


def subscriptions(work: Path, runs: int) -> Iterator[Row]:
    with Node(work / "a").serving() as node, Node(work / "alone").serving() as alone:
        node.create()
        alone.create()
        names = [f"space-{number}" for number in range(200)]
        for_each(node, names, make_space)
        with contextlib.ExitStack() as stack:
            for name in names:
                command = node.command("events", name, "--since", 0, "--follow")
                follower = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
                stack.callback(follower.terminate)
                assert follower.stdout and follower.stdout.readline()
            yield write_cost("A write, with 200 subscriptions on other spaces", node, alone, runs)


def all_in_step(node: Node) -> bool:
    spaces = node.api().get("spaces")["spaces"]
    return all(
        space["keys"] and any(peer["connected"] for peer in space["peers"]) for space in spaces
    )


def connections(*nodes: Node) -> int:
    """How many TCP connections the kernel has to these daemons' peer ports."""
    ports = " or ".join(f"sport = :{node.address.split(':')[1]}" for node in nodes)
    return len(output("ss", "-Htn", "state", "established", ports).splitlines())


def many_spaces(work: Path, runs: int) -> Iterator[Row]:
    with Node(work / "a").serving() as a, Node(work / "b").serving() as b:
        tickets = for_each(a, [f"space-{number}" for number in range(SPACES)], make_space)
        a.create()
        with Node(work / "alone").serving() as alone:
            alone.create()
            yield write_cost(f"A write, with {SPACES:,} other spaces", a, alone, runs)

        link = Link(a.address)

        def join(api: Api, ticket: str) -> None:
            api.post("join", ticket=ticket, peers=[link.address])

        for_each(b, tickets, join)
        until(lambda: all_in_step(b), pause=1)
        time.sleep(10)
        name = f"{SPACES:,} spaces between two nodes"
        count = connections(a, b)
        yield Row(f"{name}: connections", str(count), "1", count == 1)

        before, cpu = b.traffic(), b.cpu_seconds()
        time.sleep(60)
        share, idle = (b.cpu_seconds() - cpu) / 60, b.traffic() - before
        measured = f"{idle} B, {share:.3%} of a core"
        yield Row(f"{name}: a minute idle", measured, "< 1 KB", idle < 1000)

        def reconnect(cause: str, interrupt: Callable[[], object]) -> Row:
            interrupt()
            time.sleep(0.5)
            seconds = 0.5 + timed(lambda: until(lambda: all_in_step(b), pause=0.5))
            time.sleep(3)
            each = (a.traffic() - start) / SPACES
            measured = f"{each:.0f} B a space, {seconds:.1f} s"
            return Row(f"{name}: reconnecting after {cause}", measured, "< 100 B", each < 100)

        start = a.traffic()
        yield reconnect("a cut", link.cut)
        memory = max(a.peak_megabytes(), b.peak_megabytes())
        yield Row(f"{name}: memory", f"{memory:.0f} MB at most", "< 300 MB", memory < 300)
        b.stop()
        start = a.traffic()
        yield reconnect("a restart", b.start)


def worst_reads(apis: Sequence[Api], *command: object) -> list[float]:
    """Reads from each daemon in turn while the command runs, and gives each one's worst time."""
    worst = [0.0] * len(apis)
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for index, api in enumerate(apis):
                seconds = timed(lambda: api.raw("GET", "spaces/quiet/keys/text"))
                worst[index] = max(worst[index], seconds)
            time.sleep(0.001)
    assert process.returncode == 0, command
    return worst


def busy_neighbour(work: Path, runs: int) -> Iterator[Row]:
    """The floor is a second daemon that does nothing but answer the same reads meanwhile."""
    lines = (json.dumps({"key": entry_key(n), "value": f"{n:32}"}) for n in range(50_000))
    (work / "batch").write_text("\n".join(lines))
    samples: dict[str, list[list[float]]] = {}
    with Node(work / "a").serving() as node, Node(work / "floor").serving() as floor:
        apis = [node.api(), floor.api()]
        for api in apis:
            make_space(api, "quiet")

        def during(activity: str, *command: object) -> None:
            samples.setdefault(activity, []).append(worst_reads(apis, *command))

        for run in range(runs):
            during("idle", "sleep", 1)
            ticket = node.create()
            with Node(work / f"member-{run}").serving() as member:
                member.catch_up(ticket, node.address)
                member.fill(50_000, 100_000)
                node.run("wait", SPACE)
                revoked = member.run("id")["node"]
            piped = ("sh", "-c", 'exec "$@" < "$0"', work / "batch")
            during("is loaded", *piped, *node.command("batch", SPACE))
            during("is verified", *node.command("verify", SPACE))
            during("has a member revoked", *node.command("member", "revoke", SPACE, revoked))
            node.run("space", "drop", SPACE, "--yes")
    idle = medians(samples.pop("idle"))[0]
    for activity, figures in samples.items():
        worst, elsewhere = medians(figures)
        measured = f"{worst * 1000:.1f} ms, and {idle * 1000:.1f} ms idle"
        measured += f" (on a second daemon: {elsewhere * 1000:.1f} ms)"
        yield ratio_row(f"The worst read while another space {activity}", measured, worst / idle, 5)


def beside_a_transfer(work: Path, _runs: int) -> Iterator[Row]:
    """A small write's way to a peer, while another space fills their link of 100 Mbit/s."""
    make_files(work / "source", 1, 256 * MIB)
    with Node(work / "a").serving() as a, Node(work / "b").serving() as b:
        link = Link(a.address, rate=12.5e6)
        b.catch_up(a.create(), link.address)
        alone = probe("latency", a.directory, b.directory, SPACE, 100)["median_ms"]
        ticket = make_space(a.api(), "large")
        a.run("import", "large", work / "source")
        b.run("join", ticket, "--peer", link.address)
        until(lambda: link.bytes > 8 * MIB)
        beside = probe("latency", a.directory, b.directory, SPACE, 50)["median_ms"]
        assert b.run("status", "large")["missing"] == 1
    yield Row(
        "A small write to a peer, while another space fills a link that queues 20 ms",
        f"median {beside:.1f} ms, and {alone:.1f} ms on the idle link",
    )
