"""A TCP relay in front of the test's own API server, which can be cut or made to lose answers."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

import yaml


class Relay:
    def __init__(self, kubeconfig, directory):
        config = yaml.safe_load(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self._target = ("127.0.0.1", urlsplit(cluster["server"]).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        cluster["server"] = f"https://127.0.0.1:{self._listener.getsockname()[1]}"
        self.kubeconfig = directory / "relayed-kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))
        self.losing_answers = False
        self._passing = True
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._passing = False
        while self._sockets:
            _hang_up(self._sockets.pop())

    def mend(self):
        self._passing, self.losing_answers = True, False

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for pair in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()
                if not self._passing:
                    self.cut()

    def _copy(self, source, sink, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not (answers and self.losing_answers):
                    sink.sendall(data)
        _hang_up(sink)


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
