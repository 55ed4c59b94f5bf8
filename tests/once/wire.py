"""Stands between clients and a private PostgreSQL server, as a network does, and loses replies."""

import contextlib
import select
import socket
import socketserver
import tempfile
import threading
from urllib.parse import quote

SOCKET = ".s.PGSQL.5432"


class Wire(socketserver.ThreadingUnixStreamServer):
    """When `drops()` says so, the server hears a COMMIT and the client is cut off unanswered."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, server, drops):
        self._folder, self._target = tempfile.TemporaryDirectory(), server.folder()
        self.drops, self.dropped = drops, []
        super().__init__(f"{self._folder.name}/{SOCKET}", None)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def server_close(self):
        self.shutdown()
        super().server_close()
        self._folder.cleanup()

    def reroute(self, url):
        return url.replace(quote(self._target, safe=""), quote(self._folder.name, safe=""))

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(f"{self._target}/{SOCKET}")
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)
                if source is client and b"COMMIT\0" in data and self.drops():
                    if b"COMMIT\0" in (reply := server.recv(65536)):
                        self.dropped.append(reply)
                    return
