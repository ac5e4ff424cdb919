"""Each kind of store, with the means to look into it and to take it away."""

import contextlib
import re
import socket
import threading
from urllib.parse import urlsplit

from stretto.store import layout
from stretto.store.location import Bucket, Volume

STAGE = "team/stage"


class Backend:
    def connect(self):
        return self.location.store(STAGE)

    def under(self, directory):
        top = f"{STAGE}/{directory}"
        return self._contents(top, self.location.files().list(top))

    def outputs(self, member):
        entries = layout.published(self.location.files(), STAGE, member)
        return self._contents(f"{STAGE}/members/{member}", entries)

    def write(self, name, data):
        self.location.files().write(f"{STAGE}/{name}", [data])

    def _contents(self, top, entries):
        files = self.location.files()
        return {path[len(top) + 1 :]: b"".join(files.read(path)) for path, _ in entries}


class OnVolume(Backend):
    def __init__(self, mount):
        self.mount, self.location = mount, Volume(mount)
        self.restore()

    def remove(self):
        self.mount.rename(self.mount.with_name("unmounted"))

    def restore(self):
        self.mount.mkdir()


class InBucket(Backend):
    """The real server, behind a relay that counts requests and can be cut."""

    def __init__(self, server):
        self._target = ("127.0.0.1", urlsplit(server.endpoint).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.location = Bucket(f"{server.new_bucket()}/some/prefix", endpoint, keys=server.keys)
        self.requests = []
        self.away_from = None
        """The store goes away at the first request that matches this."""
        self.refusal = None
        """A status and an S3 code, with which the relay answers for the server to each PUT."""
        self._away = False
        threading.Thread(target=self._accept, daemon=True).start()

    def remove(self):
        self._away = True

    def restore(self):
        self._away, self.away_from, self.refusal = False, None, None

    def close(self):
        _hang_up(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(2**20):
                if request := re.match(rb"([A-Z]+ /\S+) HTTP/1.1\r\n", data):
                    self.requests.append(line := request[1].decode())
                    self._away |= bool(self.away_from and re.search(self.away_from, line))
                    if (refusal := self.refusal) and line.startswith("PUT"):
                        _refuse(source, *refusal)
                        break
                if self._away:
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        _hang_up(source)


def _refuse(client, status, code):
    body = f"<Error><Code>{code}</Code></Error>"
    head = f"HTTP/1.1 {status} No\r\nConnection: close\r\nContent-Length: {len(body)}"
    client.sendall(f"{head}\r\n\r\n{body}".encode())
    # Closing on an unread body would reset the connection before the answer is read.
    while client.recv(2**20):
        pass


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
