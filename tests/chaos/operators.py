"""Two operators behind one Lease and one Service, as the chart runs them."""

import contextlib
import socket
import subprocess
import threading

import yaml

from tests.cluster.chart.helm import Helm
from tests.cluster.controller.operator_process import CONTEXT, RELEASE, OperatorProcess
from tests.cluster.kubectl import Kubectl

_RESTART_SECONDS = 1


class Operators:
    def __init__(self, cluster, chart, api, pods, prometheus, record):
        self._pods, self._record = pods, record
        self._service = socket.create_server(("127.0.0.1", 0))
        _grant_rights(cluster, chart)
        flags = [f"--own-namespace={RELEASE}", f"--lease={RELEASE}", f"--tls-secret={RELEASE}-tls"]
        flags += [f"--advertise-address=127.0.0.1:{self._service.getsockname()[1]}"]
        flags += [f"--prometheus-url={prometheus}", "--signal-interval=2s"]
        self.replicas, self._keepers = {}, []
        self.held = set()
        """The replicas that are not to be started again yet."""
        for name in ("first", "second"):
            api.ask("POST", f"/api/v1/namespaces/{RELEASE}/pods", _stand_in(name))
            self.replicas[name] = OperatorProcess(
                cluster.kubeconfig,
                cluster.log(f"operator-{name}"),
                program=("-P", "-m", "stretto"),
                flags=[*flags, f"--pod-name={name}"],
            )
            self._keepers.append(record.start(self._keep, name))
        record.start(self._serve)

    def leader(self):
        """The replica that the Service leads to, if any."""
        for pod in self._pods.present.copy().values():
            if "stretto.dev/leader" in pod["metadata"].get("labels", {}):
                return pod["metadata"]["name"]
        return None

    def close(self):
        """Once the record is over."""
        for keeper in self._keepers:
            keeper.join()
        for replica in self.replicas.values():
            if replica.process:
                replica.kill()

    def _keep(self, name):
        replica = self.replicas[name]
        while not self._record.over.is_set():
            if not replica.running and name not in self.held:
                with replica.log.open("ab") as log:
                    replica.process = subprocess.Popen(
                        replica.command, stdout=log, stderr=log, cwd=replica.log.parent
                    )
            self._record.over.wait(_RESTART_SECONDS)

    def _serve(self):
        while True:
            near, _ = self._service.accept()
            threading.Thread(target=self._connect, args=[near], daemon=True).start()

    def _connect(self, near):
        with near, contextlib.suppress(OSError, KeyError):
            address = "127.0.0.1", self.replicas[self.leader()].dispatch_port
            with socket.create_connection(address) as far:
                back = threading.Thread(target=_copy, args=(far, near), daemon=True)
                back.start()
                _copy(near, far)
                back.join()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _grant_rights(cluster, chart):
    """The chart's ServiceAccount, and no other right."""
    helm = Helm(cluster.state / "helm", cluster.kubeconfig, RELEASE, RELEASE)
    values = {"replicas": 0, "crds": {"install": False}}
    helm.run("install", RELEASE, chart, "--create-namespace", values=values)
    kubectl = Kubectl(cluster, RELEASE)
    kubectl.wait("serviceaccount", "default", bool)
    token = kubectl.run("create", "token", RELEASE, "--duration=24h").strip()
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    context = config["contexts"][0]["context"] | {"user": CONTEXT}
    config["users"].append({"name": CONTEXT, "user": {"token": token}})
    config["contexts"].append({"name": CONTEXT, "context": context})
    cluster.kubeconfig.write_text(yaml.safe_dump(config))


def _stand_in(name):
    """The pod that a replica labels while it leads. It never gets a node."""
    spec = {"schedulingGates": [{"name": "held"}], "containers": [{"name": "c", "image": "c"}]}
    return {"metadata": {"name": name}, "spec": spec}
