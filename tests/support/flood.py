"""Clients of the page that never finish their requests."""

import resource
import socket
from contextlib import ExitStack, contextmanager

HALF_SENT = [b"", b"GET /state HTTP/1.1\r\nHo", b"POST /x HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nab"]


@contextmanager
def half_sent_requests(port, start, count=1000):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, 4 * count), hard), hard))
    with ExitStack() as stack:
        connections = []
        for _ in range(count):
            connections.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=20)))
            connections[-1].sendall(start)
        yield connections
