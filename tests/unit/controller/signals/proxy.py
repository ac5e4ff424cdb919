"""What stands in front of a Prometheus, as Mimir's gateway does: TLS, a path and a login."""

import contextlib
import http.client
import json
import ssl
import threading
from urllib.parse import parse_qs

from stretto.local.certificates import Certificates
from tests.exporter import QuietHandler, serving

PREFIX = "/prometheus"


class Proxy:
    """It passes on what has the `required` headers, unless it has an `answer` of its own."""

    def __init__(self, prometheus):
        self.required, self.answer, self.requests = {}, None, []
        self.stalls = lambda path, query: False
        self.stalled = 0
        self._port, self._closing = prometheus.port, threading.Event()

    @contextlib.contextmanager
    def running(self, keys=None):
        proxy, tls = self, None

        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.answer(*proxy._serve(self.path, self.headers, body))

            def do_GET(self):
                self.answer(*proxy._serve(self.path, self.headers, b"query=1"))

        if keys:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(keys.certificate, keys.key)
        with serving(Handler, tls) as address:
            self.url = f"{'https' if keys else 'http'}://{address}{PREFIX}"
            try:
                yield self
            finally:
                self._closing.set()

    def _serve(self, path, headers, body):
        self.requests.append(headers)
        if self.stalls(path, parse_qs(body.decode())["query"][0]):
            self.stalled += 1
            self._closing.wait()
            return 504, b""
        if self.answer:
            return self.answer
        if any(headers[name] != value for name, value in self.required.items()):
            echo = {"status": "error", "error": f"denied: {dict(headers)}"}
            return 401, json.dumps(echo).encode()
        if not path.startswith(PREFIX):
            return 404, b"404 page not found"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as upstream:
            form = {"Content-Type": headers["Content-Type"]}
            upstream.request("POST", path.removeprefix(PREFIX), body, form)
            response = upstream.getresponse()
            return response.status, response.read()


def new_keys(directory):
    keys = Certificates(directory)
    keys.ensure()
    return keys
