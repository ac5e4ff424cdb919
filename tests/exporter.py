"""An exporter on loopback whose series the test sets."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextlib.contextmanager
def serving(handler, tls=None):
    """Gives the HOST:PORT."""
    with _Server(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class QuietHandler(BaseHTTPRequestHandler):
    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Exporter(dict):
    """`exporter['price{pool="a"}'] = 3` is in the next scrape. `address` is its HOST:PORT."""

    @contextlib.contextmanager
    def running(self):
        series = self

        class Handler(QuietHandler):
            def do_GET(self):
                text = "".join(f"{name} {value}\n" for name, value in series.copy().items())
                self.answer(200, text.encode(), {"Content-Type": "text/plain; version=0.0.4"})

        with serving(Handler) as self.address:
            yield self
