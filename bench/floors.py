"""Parts of a transfer done alone, which show what the machine allows."""

import multiprocessing
import os
import socket
import ssl
from pathlib import Path

from peers import time_durably
from rig import MIB, clear, output, timed


def time_copy(source: Path, copy: Path) -> float:
    """Durable files, with no network, hash or cipher."""
    clear(copy)
    return time_durably("cp", "-r", "--reflink=never", source, copy)


def send_files(server: socket.socket, certificate: Path, files: list[Path]) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    buffer = memoryview(bytearray(MIB))
    with context.wrap_socket(server.accept()[0], server_side=True) as stream:
        for path in files:
            with path.open("rb", buffering=0) as file:
                while count := file.readinto(buffer):
                    stream.sendall(buffer[:count])
        stream.recv(1)  # Closing first would reset the connection, and drop what is unread.


def receive(stream: ssl.SSLSocket, size: int, path: Path) -> None:
    buffer = memoryview(bytearray(MIB))
    with path.open("wb", buffering=0) as file:
        for offset in range(0, size, MIB):
            filled, wanted = 0, min(MIB, size - offset)
            while filled < wanted:
                filled += stream.recv_into(buffer[filled:wanted])
            file.write(buffer[:wanted])
            # This starts the write to the device, so that the flush finds little left to do.
            os.posix_fadvise(file.fileno(), offset, wanted, os.POSIX_FADV_DONTNEED)
        os.fsync(file.fileno())


def time_tls(source: Path, work: Path) -> float:
    """The files' bytes over TLS into one durable file, with no hash, index or protocol."""
    work.mkdir()
    certificate = work / "certificate.pem"
    request = ("req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bench")
    output("openssl", *request, "-keyout", certificate, "-out", certificate)
    context = ssl.create_default_context(cafile=certificate)
    files = [path for path in source.rglob("*") if path.is_file()]
    size = sum(path.stat().st_size for path in files)
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = multiprocessing.Process(target=send_files, args=(server, certificate, files))
        sender.start()
        plain = socket.create_connection(server.getsockname())
        with context.wrap_socket(plain, server_hostname="bench") as stream:
            seconds = timed(lambda: receive(stream, size, work / "copy"))
        sender.join()
    clear(work)
    return seconds
