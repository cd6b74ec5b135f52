"""First syncs of files, beside other programs and beside what the machine allows."""

import contextlib
import os
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from floors import time_copy, time_tls
from link import Link
from peers import PEERS, Copier, rsync_daemon, time_rsync
from rig import GIB, KIB, MIB, SPACE, Node, Row
from rig import check_copy, clear, make_files, medians, timed

# Name, files, bytes in each, and the share of rsync's time that a sync into the store may take.
SETS = [
    ("600 × 64 KiB", 600, 64 * KIB, 0.5),
    ("10,000 × 1 KiB", 10_000, KIB, 0.5),
    ("1 GiB", 1, GIB, 0.9),
]

# One run of one program, which gives its figures by name.
Trial = Callable[[], dict[str, float]]


@contextlib.contextmanager
def sending(work: Path, count: int, size: int) -> Iterator[tuple[Node, str]]:
    """A daemon that has imported new files at `work/source`, and its ticket."""
    make_files(work / "source", count, size)
    with Node(work / "a").serving() as sender:
        ticket = sender.create()
        sender.run("import", SPACE, work / "source")
        yield sender, ticket
    clear(work / "source", work / "a", work / "b", work / "copy")


def time_store(work: Path, ticket: str, address: str) -> dict[str, float]:
    """A first sync into the store, and an export of it, by which the copy is checked."""
    clear(work / "b", work / "copy")
    with Node(work / "b").serving() as receiver:
        store = timed(lambda: receiver.catch_up(ticket, address))
        memory = receiver.peak_megabytes()
        export = timed(lambda: receiver.run("export", SPACE, work / "copy")) + timed(os.sync)
    check_copy(work / "source", work / "copy")
    return {"store": store, "files": store + export, "store memory": memory}


def time_live_folder(work: Path, ticket: str, address: str) -> dict[str, float]:
    clear(work / "b", work / "copy")
    with Node(work / "b").serving() as receiver:
        seconds = timed(lambda: receiver.run("join", ticket, work / "copy", "--peer", address))
        seconds += timed(lambda: receiver.run("wait", SPACE)) + timed(os.sync)
        memory = receiver.peak_megabytes()
    check_copy(work / "source", work / "copy")
    return {"folder": seconds, "folder memory": memory}


def copying(work: Path, name: str, copier: Copier) -> Trial:
    """The trial of a program that copies `work/source` to a folder."""

    def trial() -> dict[str, float]:
        clear(work / "b", work / "copy")
        seconds = copier(work / "copy")
        check_copy(work / "source", work / "copy")
        return {name: seconds}

    return trial


def alternate(runs: int, *trials: Trial) -> dict[str, float]:
    """Runs the trials in turn, and gives the median of each figure."""
    figures = defaultdict(list)
    for trial in runs * trials:
        for name, value in trial().items():
            figures[name].append(value)
    return {name: median(values) for name, values in figures.items()}


def beside_rsync(work: Path, ticket: str, ours: str, rsync: str) -> list[Trial]:
    return [
        lambda: time_store(work, ticket, ours),
        copying(work, "rsync", lambda copy: time_rsync(rsync, copy)),
        lambda: time_live_folder(work, ticket, ours),
    ]


def first_sync(work: Path, runs: int) -> Iterator[Row]:
    source = work / "source"
    for name, count, size, share in SETS:
        with sending(work, count, size) as (sender, ticket), rsync_daemon(work, source) as rsync:
            t = alternate(
                runs,
                *beside_rsync(work, ticket, sender.address, rsync),
                copying(work, "cp", lambda copy: time_copy(source, copy)),
                lambda: {"tls": time_tls(source, work / "tls")},
            )
        yield Row(f"rsync, {name}", f"{t['rsync']:.2f} s")
        for label, figure, most in [
            ("First sync into a live folder", "folder", 0.9),
            ("First sync into the store", "store", share),
            ("Into the store, then `export`", "files", 2.0),
            ("Floor: `cp` and `sync`", "cp", None),
            ("Floor: TLS alone, into one durable file", "tls", None),
        ]:
            ratio = t[figure] / t["rsync"]
            row = Row(f"{label}, {name}", f"{t[figure]:.2f} s, {ratio:.2f}× rsync")
            if most:
                row.target, row.met = f"≤ {most}× rsync", ratio <= most
            yield row


def other_programs(work: Path, runs: int) -> Iterator[Row]:
    for name, count, size, _ in SETS:
        with sending(work, count, size) as (sender, ticket), contextlib.ExitStack() as stack:
            trials: list[Trial] = [lambda: time_live_folder(work, ticket, sender.address)]
            for peer, start in PEERS.items():
                if start:
                    (work / "peers" / peer).mkdir(parents=True)
                    copier = stack.enter_context(start(work / "peers" / peer, work / "source"))
                    trials.append(copying(work, peer, copier))
            t = alternate(runs, *trials)
        clear(work / "peers")
        ours = t["folder"]
        numbers = {"driftless": ours} | {peer: t[peer] for peer in PEERS if peer in t}
        yield Row(f"Into a live folder, {name}", f"{ours:.2f} s", numbers=numbers)
        for peer in PEERS:
            if peer in t:
                measured = f"{t[peer]:.2f} s, {t[peer] / ours:.1f}× ours"
                yield Row(f"{peer}, {name}", measured, "Slower than ours", ours < t[peer])
            else:
                yield Row(f"{peer}, {name}", "It is not installed")


def slow_link(work: Path, runs: int) -> Iterator[Row]:
    for name, count, size in [("10,000 × 1 KiB", 10_000, KIB), ("32 MiB", 1, 32 * MIB)]:
        with sending(work, count, size) as (sender, ticket):
            with rsync_daemon(work, work / "source") as rsync:
                links = [Link(to, delay=0.025, rate=12.5e6) for to in (sender.address, rsync)]
                t = alternate(runs, *beside_rsync(work, ticket, *(way.address for way in links)))
        yield Row(
            f"Into a live folder at 100 Mbit/s with a 50 ms round trip, {name}",
            f"{t['folder']:.2f} s, {t['folder'] / t['rsync']:.2f}× rsync's {t['rsync']:.2f} s",
        )


def tenfold(work: Path, runs: int) -> Iterator[Row]:
    """`cp` is the floor: it shows how the disk and the kernel themselves scale."""

    def measure(count: int, size: int) -> dict[str, float]:
        with sending(work, count, size) as (sender, ticket):
            return alternate(
                runs,
                lambda: time_store(work, ticket, sender.address),
                lambda: time_live_folder(work, ticket, sender.address),
                lambda: {"cp": time_copy(work / "source", work / "copy")},
            )

    for name, count, size, _ in SETS:
        one = measure(count, size)
        ten = measure(count * 10, size) if count > 1 else measure(1, size * 10)
        for label, figure in (("the store", "store"), ("a live folder", "folder")):
            ratio, memory = ten[figure] / one[figure], f"{figure} memory"
            yield Row(
                f"Ten times {name}, into {label}",
                f"{ratio:.1f}× the time (`cp`: {ten['cp'] / one['cp']:.1f}×); "
                f"{one[memory]:.0f} MB resident, then {ten[memory]:.0f} MB",
                "≤ 10× the time",
                ratio <= 10,
            )


def limited_peers(work: Path, runs: int) -> Iterator[Row]:
    size, rate = 32 * MIB, 8_000_000
    with sending(work, 1, size) as (first, ticket), contextlib.ExitStack() as stack:
        seeds = [first] + [stack.enter_context(Node(work / n).serving()) for n in ("c", "d")]
        for seed in seeds[1:]:
            seed.catch_up(ticket, first.address)
        for seed in seeds:
            seed.run("config", "upload-limit", rate)

        def fetch(count: int) -> float:
            clear(work / "b")
            with Node(work / "b").serving() as node:
                return timed(lambda: node.catch_up(ticket, *(s.address for s in seeds[:count])))

        one, three = medians([(fetch(1), fetch(3)) for _ in range(runs)])
    error = size / one / rate - 1
    yield Row("An upload limit of 8 MB/s", f"{error:+.1%}", "within 10%", abs(error) <= 0.1)
    yield Row("From three such peers", f"{one / three:.2f}× the speed", "2.7×", one / three >= 2.7)
