"""Plain requests to an API server that is often away."""

import contextlib
import http.client
import json
from urllib.parse import urlsplit

STRETTO = "/apis/stretto.dev/v1alpha1"
DEFAULT = "/api/v1/namespaces/default"


class Away(Exception):
    """The request may or may not have been carried out."""


class Refused(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


class Api:
    def __init__(self, server, tls):
        self._port, self._tls = urlsplit(server).port, tls

    def ask(self, method, path, body=None, timeout=5):
        with self._answer(method, path, body, timeout) as answer:
            return json.load(answer)

    def watch(self, path, version):
        """Events, until the server ends the stream."""
        query = f"?watch=true&resourceVersion={version}&timeoutSeconds=60"
        with self._answer("GET", path + query, None, 90) as answer:
            yield from map(json.loads, answer)

    @contextlib.contextmanager
    def _answer(self, method, path, body, timeout):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        link = http.client.HTTPSConnection(
            "127.0.0.1", self._port, timeout=timeout, context=self._tls
        )
        try:
            link.request(method, path, body and json.dumps(body), {"Content-Type": kind})
            answer = link.getresponse()
            if answer.status >= 500 or answer.status == 429:
                raise Away(answer.status)
            if answer.status >= 400:
                raise Refused(answer.status, answer.read().decode())
            yield answer
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            raise Away(error) from error
        finally:
            link.close()
