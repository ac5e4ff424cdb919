"""Stands in front of an HTTP server, and shows each exchange to an observer before answering."""

import contextlib
import http.client
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def tap(url, observe, record):
    """Returns the URL to use in place of `url`.

    `observe(method, path, body, answer)` gets None for an answer that never came. The client is
    then hung up on, as it would have been without the tap.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self):
            with contextlib.suppress(ConnectionError):
                super().handle()

        def relay(self):
            size = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(size)
            answer, content = self._forward(body) if len(body) == size else (None, None)
            try:
                observe(self.command, self.path, body, content)
            except Exception:
                record.note("blind", cause=traceback.format_exc())
            if answer is None:
                self.close_connection = True
                return
            self.send_response_only(answer.status)
            length = answer.getheader("Content-Length") if self.command == "HEAD" else len(content)
            for name, value in answer.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(length or 0))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

        def _forward(self, body):
            link = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
            with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(link):
                link.request(self.command, self.path, body or None, dict(self.headers))
                answer = link.getresponse()
                return answer, answer.read()
            return None, None

    server = _Server(("127.0.0.1", 0), Handler)
    record.start(server.serve_forever)
    return f"http://127.0.0.1:{server.server_port}"
