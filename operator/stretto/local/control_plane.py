"""How etcd, the API server, the scheduler and the controller manager are configured."""

import base64
import json
import os
import random
import shlex
import socket
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from stretto.local.certificates import Certificates
from stretto.local.errors import LocalError
from stretto.local.layout import Cluster


class Ports(NamedTuple):
    etcd: int
    etcd_peer: int
    api: int
    nodes: int
    dispatch: int
    metrics: int


def free_ports(taken: Container[int] = ()) -> Ports:
    return Ports(*some_free_ports(len(Ports._fields), taken))


def some_free_ports(count: int, taken: Container[int] = ()) -> list[int]:
    # Below the kernel's ephemeral range, or an outgoing connection could take a port while its
    # server starts or restarts.
    free: list[int] = []
    for port in random.sample(range(10000, 32000), 500):
        if port in taken:
            continue
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        free.append(port)
        if len(free) == count:
            return free
    raise LocalError("No port is free on 127.0.0.1. Check that the loopback interface is up.")


@dataclass(frozen=True)
class ControlPlane:
    cluster: Cluster
    programs: Path
    ports: Ports

    @property
    def certificates(self) -> Certificates:
        return Certificates(self.cluster.state / "pki")

    @property
    def server(self) -> str:
        return f"https://127.0.0.1:{self.ports.api}"

    def write_files(self) -> None:
        self.certificates.ensure()
        self._write_kubeconfig()
        self._write_kubectl()
        self._write_scheduler_config()

    def etcd(self) -> list[str]:
        keys = self.certificates
        clients = f"https://127.0.0.1:{self.ports.etcd}"
        peers = f"https://127.0.0.1:{self.ports.etcd_peer}"
        return [
            str(self.programs / "etcd"),
            f"--data-dir={self.cluster.state / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--enable-grpc-gateway=false",
            "--logger=zap",
            *(
                flag
                for side in ("--", "--peer-")
                for flag in (
                    f"{side}cert-file={keys.certificate}",
                    f"{side}key-file={keys.key}",
                    f"{side}trusted-ca-file={keys.authority}",
                    f"{side}client-cert-auth",
                )
            ),
        ]

    def api_server(self) -> list[str]:
        keys = self.certificates
        return [
            str(self.programs / "kube-apiserver"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.ports.api}",
            f"--tls-cert-file={keys.certificate}",
            f"--tls-private-key-file={keys.key}",
            f"--client-ca-file={keys.authority}",
            "--authorization-mode=RBAC",
            f"--etcd-servers=https://127.0.0.1:{self.ports.etcd}",
            f"--etcd-cafile={keys.authority}",
            f"--etcd-certfile={keys.certificate}",
            f"--etcd-keyfile={keys.key}",
            f"--kubelet-certificate-authority={keys.authority}",
            f"--kubelet-client-certificate={keys.certificate}",
            f"--kubelet-client-key={keys.key}",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={keys.token_key}",
            f"--service-account-signing-key-file={keys.token_key}",
            "--service-cluster-ip-range=10.96.0.0/24",
            # An Endpoints object may not hold a loopback address.
            "--endpoint-reconciler-type=none",
            # Its taint is lifted by the node lifecycle controller, which is off.
            "--disable-admission-plugins=TaintNodesByCondition",
            # OpenShift has it on, and it asks for rights that no other cluster does.
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            # So that an exec reaches the nodes as the WebSocket that it came as, and not as SPDY.
            "--feature-gates=TranslateStreamCloseWebsocketRequests=false",
            "--profiling=false",
        ]

    def controller_manager(self) -> list[str]:
        return [
            str(self.programs / "kube-controller-manager"),
            f"--kubeconfig={self.cluster.kubeconfig}",
            f"--root-ca-file={self.certificates.authority}",
            f"--service-account-private-key-file={self.certificates.token_key}",
            # These nodes send no heartbeats, and must not be taken for dead.
            "--controllers=*,-node-lifecycle-controller",
            # It keeps creating this directory, by default under /usr: name one that exists.
            f"--flex-volume-plugin-dir={self.programs}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ]

    def scheduler(self) -> list[str]:
        config = self.cluster.state / "scheduler.json"
        return [str(self.programs / "kube-scheduler"), f"--config={config}", "--secure-port=0"]

    def _write_kubeconfig(self) -> None:
        def data(path: Path) -> str:
            return base64.b64encode(path.read_bytes()).decode()

        keys, name = self.certificates, "stretto-local"
        cluster = {"server": self.server, "certificate-authority-data": data(keys.authority)}
        user = {
            "client-certificate-data": data(keys.certificate),
            "client-key-data": data(keys.key),
        }
        context = {"cluster": name, "user": name, "namespace": "default"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": context}],
            "current-context": name,
        }
        self.cluster.kubeconfig.unlink(missing_ok=True)
        private = os.open(self.cluster.kubeconfig, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(private, "w") as file:
            yaml.safe_dump(config, file)

    def _write_kubectl(self) -> None:
        kubeconfig, cache, kubectl = (
            shlex.quote(str(path))
            for path in (
                self.cluster.kubeconfig,
                self.cluster.state / "kubectl-cache",
                self.programs / "kubectl",
            )
        )
        self.cluster.kubectl.parent.mkdir(exist_ok=True)
        self.cluster.kubectl.write_text(
            "#!/bin/sh\n"
            f'[ -n "$KUBECONFIG" ] || export KUBECONFIG={kubeconfig}\n'
            f"export KUBECACHEDIR={cache}\n"
            f'exec {kubectl} "$@"\n'
        )
        self.cluster.kubectl.chmod(0o755)

    def _write_scheduler_config(self) -> None:
        keys = self.certificates
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {
                "kubeconfig": str(self.cluster.kubeconfig),
                "qps": 200,
                "burst": 400,
            },
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
            # The extender may refuse any node, so it has to be offered all of them.
            "percentageOfNodesToScore": 100,
            # It keeps each pod to its pool's nodes, which labels cannot do for a pool that has no
            # nodeSelector, and it does so without changing the pod.
            "extenders": [
                {
                    "urlPrefix": f"https://127.0.0.1:{self.ports.nodes}/scheduler",
                    "filterVerb": "filter",
                    "preemptVerb": "preempt",
                    "enableHTTPS": True,
                    "tlsConfig": {
                        "caFile": str(keys.authority),
                        "certFile": str(keys.certificate),
                        "keyFile": str(keys.key),
                    },
                }
            ],
        }
        (self.cluster.state / "scheduler.json").write_text(json.dumps(config))
