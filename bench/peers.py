"""Other programs, each set up to copy one folder on loopback and to call nobody else."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, Optional

from rig import clear, free_port, output, timed, until

HYPERDRIVE = Path(__file__).resolve().parent / "hyperdrive"

# Copies the source into the given folder, and returns the seconds until that is durable.
Copier = Callable[[Path], float]


@contextlib.contextmanager
def running(*command: object) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def rsync_daemon(work: Path, source: Path) -> Iterator[str]:
    port = free_port()
    config = work / "rsyncd.conf"
    own_user = (
        "uid = 0\ngid = 0\n" if "4294967295" in Path("/proc/self/uid_map").read_text() else ""
    )
    config.write_text(f"use chroot = no\nreverse lookup = no\n{own_user}[files]\npath = {source}\n")
    options = ("--no-detach", f"--config={config}", f"--port={port}", "--address=127.0.0.1")
    with running("rsync", "--daemon", *options):
        until(lambda: listens(port))
        yield f"127.0.0.1:{port}"


def time_durably(*command: object) -> float:
    return timed(lambda: output(*command)) + timed(os.sync)


def time_rsync(address: str, copy: Path) -> float:
    return time_durably("rsync", "-rlpt", f"rsync://{address}/files/", copy)


@contextlib.contextmanager
def unison(work: Path, source: Path) -> Iterator[Copier]:
    """Over its own socket, unencrypted. Unison keeps no state before it has met its peer."""
    port = free_port()
    command = ("env", f"UNISON={work / 'state'}", "unison")

    def copier(copy: Path) -> float:
        clear(work / "state")
        copy.mkdir()
        with running(*command, "-socket", port, "-listen", "127.0.0.1"):
            until(lambda: listens(port))
            remote = f"socket://127.0.0.1:{port}/{source}"
            return time_durably(*command, remote, copy, "-batch", "-silent", "-times")

    yield copier


@contextlib.contextmanager
def rclone(work: Path, source: Path) -> Iterator[Copier]:
    """`rclone bisync`, against rclone's own SFTP server."""
    port = free_port()
    command = ("rclone", "--config", work / "rclone.conf", "--cache-dir", work / "cache")
    secret = output(*command, "obscure", "bench").strip()

    def copier(copy: Path) -> float:
        clear(work / "state")
        copy.mkdir()
        return time_durably(
            *command, "bisync", "--resync", "--workdir", work / "state", "bench:", copy
        )

    (work / "rclone.conf").write_text(
        f"[bench]\ntype = sftp\nhost = 127.0.0.1\nport = {port}\nuser = bench\npass = {secret}\n"
    )
    login = ("--addr", f"127.0.0.1:{port}", "--user", "bench", "--pass", "bench")
    with running(*command, "serve", "sftp", source, *login):
        until(lambda: listens(port))
        yield copier


@contextlib.contextmanager
def hyperdrive(work: Path, source: Path) -> Iterator[Copier]:
    """Over a plain socket. The sender has imported its folder, and start-up is not counted."""
    port = free_port()
    command = ("node", HYPERDRIVE / "peer.mjs")

    def copier(copy: Path) -> float:
        clear(work / "receiver")
        seconds = output(*command, "fetch", work / "receiver", copy, port, work / "key")
        return float(seconds) + timed(os.sync)

    with running(*command, "serve", work / "sender", source, port, work / "key"):
        until((work / "key").exists, pause=0.2)
        yield copier


SYNCTHING_CONFIG = """<configuration version="37">
<folder id="files" path="{folder}" type="sendreceive" fsWatcherEnabled="false">
  <device id="{own}"/><device id="{other}"/><pullerDelayS>0</pullerDelayS>
</folder>
<device id="{own}"/>
<device id="{other}"><address>tcp://127.0.0.1:{dial}</address><paused>{paused}</paused></device>
<gui enabled="true"><address>127.0.0.1:{gui}</address><apikey>bench</apikey></gui>
<options>
  <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
  <globalAnnounceEnabled>false</globalAnnounceEnabled>
  <localAnnounceEnabled>false</localAnnounceEnabled>
  <relaysEnabled>false</relaysEnabled><natEnabled>false</natEnabled>
  <stunKeepaliveStartS>0</stunKeepaliveStartS><autoUpgradeIntervalH>0</autoUpgradeIntervalH>
  <urAccepted>-1</urAccepted><crashReportingEnabled>false</crashReportingEnabled>
  <startBrowser>false</startBrowser><setLowPriority>false</setLowPriority>
</options>
</configuration>"""


class Syncthing:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.port = free_port()
        self.gui = free_port()
        output("syncthing", "generate", "--home", home)
        self.id = (home / "config.xml").read_text().split('<device id="')[1].split('"')[0]

    @contextlib.contextmanager
    def sharing(self, folder: Path, other: "Syncthing", paused: bool) -> Iterator[None]:
        (folder / ".stfolder").mkdir(parents=True, exist_ok=True)
        names = dict(folder=folder, own=self.id, other=other.id, dial=other.port, gui=self.gui)
        config = SYNCTHING_CONFIG.format(port=self.port, paused=str(paused).lower(), **names)
        (self.home / "config.xml").write_text(config)
        flags = ("--no-browser", "--no-restart", "--no-upgrade")
        with running("syncthing", "serve", "--home", self.home, *flags):
            until(lambda: listens(self.gui))
            yield
        (folder / ".stfolder").rmdir()

    def call(self, path: str, method: str = "GET") -> Any:
        url = f"http://127.0.0.1:{self.gui}/rest/{path}"
        request = urllib.request.Request(url, method=method, headers={"X-API-Key": "bench"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def has(self, files: int) -> bool:
        status = self.call("db/status?folder=files")
        return bool(status["localFiles"] == files and status["state"] == "idle")


@contextlib.contextmanager
def syncthing(work: Path, source: Path) -> Iterator[Copier]:
    """From the moment that the two may connect, the sender having scanned its folder."""
    files = sum(path.is_file() for path in source.rglob("*"))

    def copier(copy: Path) -> float:
        clear(work / "sender", work / "receiver")
        sender, receiver = Syncthing(work / "sender"), Syncthing(work / "receiver")
        with sender.sharing(source, receiver, False), receiver.sharing(copy, sender, True):
            until(lambda: sender.has(files), pause=0.2)
            os.sync()
            seconds = timed(lambda: receiver.call(f"system/resume?device={sender.id}", "POST"))
            return seconds + timed(lambda: until(lambda: receiver.has(files), 0.1)) + timed(os.sync)

    yield copier


# Each is given a directory for its own state and the source, and is None if it is not installed.
PEERS: dict[str, Optional[Callable[[Path, Path], ContextManager[Copier]]]] = {
    "Unison": unison,
    "rclone bisync": rclone,
    "Hyperdrive": hyperdrive if (HYPERDRIVE / "node_modules").exists() else None,
    "Syncthing": syncthing if shutil.which("syncthing") else None,
}
