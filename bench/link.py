"""A TCP proxy that stands for a real link: it delays, limits and counts bytes."""

import contextlib
import queue
import socket
import threading
import time


class Link:
    """`delay` is one way, in seconds; `rate` is bytes a second each way, or zero for no limit."""

    def __init__(self, target: str, delay: float = 0, rate: float = 0) -> None:
        host, port = target.rsplit(":", 1)
        self.target = (host, int(port))
        self.delay = delay
        self.rate = rate
        self.bytes = 0
        self.ends: list[socket.socket] = []
        self.server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self) -> None:
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()

    def cut(self) -> None:
        """Ends the connections that are open now."""
        ends, self.ends = self.ends, []
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.server.accept()
                far = socket.create_connection(self.target)
                self.ends += (near, far)
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    threading.Thread(target=self.take, args=(source, flight), daemon=True).start()
                    threading.Thread(target=self.give, args=(sink, flight), daemon=True).start()

    def take(self, source: socket.socket, flight: "queue.SimpleQueue[tuple[float, bytes]]") -> None:
        free_at = 0.0
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.bytes += len(data)
                now = time.monotonic()
                free_at = max(free_at, now) + (len(data) / self.rate if self.rate else 0)
                flight.put((free_at + self.delay, data))
                # Like a router, it queues only a little before it pushes back.
                time.sleep(max(0, free_at - now - 0.02))
        flight.put((free_at + self.delay, b""))

    def give(self, sink: socket.socket, flight: "queue.SimpleQueue[tuple[float, bytes]]") -> None:
        with contextlib.suppress(OSError):
            while (item := flight.get())[1]:
                time.sleep(max(0, item[0] - time.monotonic()))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)
