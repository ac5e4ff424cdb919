"""TCP relays in front of the test's own servers, which can be cut or made to lose answers."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

import yaml


class Passage:
    """Each connection goes to the port that `target()` gives then, or is refused for None."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.losing_answers = False
        self.admitting = True
        self.connections = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, only=None):
        """Hang up on all, or on the connection with this index, and admit no more."""
        self.admitting = False
        for pair in list(self.connections) if only is None else [self.connections[only]]:
            for end in pair:
                _hang_up(end)

    def mend(self):
        self.admitting, self.losing_answers = True, False

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._pass_on, args=(near,), daemon=True).start()

    def _pass_on(self, near):
        with contextlib.suppress(OSError):
            if self.admitting and (port := self._target()):
                far = socket.create_connection(("127.0.0.1", port))
                self.connections.append((near, far))
                if self.admitting:
                    threading.Thread(target=self._copy, args=(far, near, True), daemon=True).start()
                    self._copy(near, far, False)
                    return
                _hang_up(far)
        _hang_up(near)

    def _copy(self, source, sink, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not (answers and self.losing_answers):
                    sink.sendall(data)
        _hang_up(sink)


class Relay(Passage):
    """To the API server, with a kubeconfig that leads through it."""

    def __init__(self, kubeconfig, directory):
        config = yaml.safe_load(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        port = urlsplit(cluster["server"]).port
        super().__init__(lambda: port)
        cluster["server"] = f"https://127.0.0.1:{self.port}"
        self.kubeconfig = directory / "relayed-kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
