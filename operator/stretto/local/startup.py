"""Bringing the parts of a cluster up in order, each once the one before it is usable."""

import asyncio
import contextlib
import json
import os
import platform
import sys
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
from aiohttp import web

from stretto.api import crds
from stretto.api.prewarm import PLACEHOLDER_CLASS, PLACEHOLDER_PRIORITY
from stretto.local import endpoint, nodes, s3
from stretto.local.autoscaler import Autoscaler
from stretto.local.claims import Provisioner
from stretto.local.client import ApiError
from stretto.local.container import Host
from stretto.local.control_plane import ControlPlane
from stretto.local.errors import LocalError
from stretto.local.kubelet import Kubelet
from stretto.local.mirror import Mirror
from stretto.local.prometheus import OPERATOR_JOB, Prometheus
from stretto.local.service import Services

_PATIENCE = 120
_DEFAULT = "/api/v1/namespaces/default"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Startup:
    def __init__(
        self, plane: ControlPlane, host: Host, services: Services, tasks: asyncio.TaskGroup
    ) -> None:
        self._plane = plane
        self._host = host
        self._client = host.client
        self._services = services
        self._tasks = tasks

    async def api_server(self) -> None:
        # etcd 3.4 wants to be told that it may run on Arm.
        arm = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() == "aarch64" else {}
        self._services.start("etcd", self._plane.etcd(), arm)
        await self._until("etcd", lambda: _listens(self._plane.ports.etcd))
        self._services.start("kube-apiserver", self._plane.api_server(), {})
        await self._until("kube-apiserver", lambda: self._answers(f"{self._plane.server}/readyz"))
        for definition in crds.definitions():
            name = definition["metadata"]["name"]
            try:
                await self._client.apply(f"{_CRDS}/{name}", definition)
            except ApiError as error:
                raise LocalError(f"The API server refused the CRD {name}: {error}") from error
        await self._until("kube-apiserver", self._crds_are_established)
        placeholders = {"value": PLACEHOLDER_PRIORITY, "preemptionPolicy": "Never"}
        await self._client.create(
            "/apis/scheduling.k8s.io/v1/priorityclasses",
            {"metadata": {"name": PLACEHOLDER_CLASS}} | placeholders,
        )

    async def nodes(self) -> Kubelet:
        client, port = self._client, self._plane.ports.nodes
        mirrors = pods, local_nodes, pools, claims = [
            Mirror(client, path)
            for path in (
                "/api/v1/pods",
                f"/api/v1/nodes?labelSelector={nodes.LOCAL_LABEL}",
                "/apis/stretto.dev/v1alpha1/workerpools",
                "/api/v1/persistentvolumeclaims",
            )
        ]
        kubelet = Kubelet(self._host, pods, local_nodes)
        autoscaler = Autoscaler(client, port, pods, local_nodes, pools)
        provisioner = Provisioner(client, self._plane.cluster, pods, claims)
        application = web.Application(client_max_size=2**28)
        application.add_routes(endpoint.routes(kubelet, self._host.launcher))
        application.router.add_post("/scheduler/filter", autoscaler.filter)
        application.router.add_post("/scheduler/preempt", autoscaler.preempt)
        runner = web.AppRunner(application, access_log=None, handler_cancellation=True)
        await runner.setup()
        context = self._plane.certificates.server_context()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=context).start()
        for run in (*(m.run for m in mirrors), kubelet.run, autoscaler.run, provisioner.run):
            self._tasks.create_task(run())
        return kubelet

    async def controllers(self) -> None:
        # Only now: the garbage collector looks for new kinds of resource just twice a minute.
        self._services.start("kube-controller-manager", self._plane.controller_manager(), {})
        self._services.start("kube-scheduler", self._plane.scheduler(), {})
        for path in (
            "namespaces/default/serviceaccounts/default",
            "namespaces/default/configmaps/kube-root-ca.crt",
        ):
            await self._until(
                "kube-controller-manager", partial(self._client.find, f"/api/v1/{path}")
            )
        await self._until("supervisor", lambda: self._client.find(f"/api/v1/nodes/{nodes.GENERAL}"))

    async def prometheus(self, server: Prometheus) -> None:
        server.configure({OPERATOR_JOB: [f"127.0.0.1:{self._plane.ports.metrics}"]})
        self._services.start("prometheus", server.command(self._plane.cluster.state), {})
        await self._until("prometheus", lambda: asyncio.to_thread(server.ready))

    async def operator(self, prometheus: Prometheus | None) -> None:
        cluster, ports = self._plane.cluster, self._plane.ports
        dispatch, metrics = f"127.0.0.1:{ports.dispatch}", f"127.0.0.1:{ports.metrics}"

        def record(pid: int) -> None:
            draft = cluster.state / "operator.json"
            facts = {"pid": pid, "dispatchAddress": dispatch, "metricsAddress": metrics}
            draft.write_text(json.dumps(facts) + "\n")
            draft.replace(cluster.operator_record)

        command = [sys.executable, "-m", "stretto", "operator"]
        command += ["--kubeconfig", str(cluster.kubeconfig)]
        command += ["--dispatch-address", dispatch, "--metrics-address", metrics]
        command += ["--tls-dir", str(cluster.state / "dispatch")]
        if prometheus:
            command += ["--prometheus-url", prometheus.url, "--signal-interval", "2s"]
        env = os.environ | {"KUBECONFIG": str(cluster.kubeconfig), "PYTHONUNBUFFERED": "1"}
        for name in ("NO_PROXY", "no_proxy"):
            env[name] = ",".join(filter(None, ["127.0.0.1", env.get(name)]))
        self._services.start("operator", command, env, record)
        await self._until("operator", lambda: self._answers(f"http://{metrics}/readyz"))

    async def s3_server(self, server: s3.S3Server) -> None:
        self._services.start("s3", server.command(), s3.ENVIRONMENT)
        await self._until("s3", lambda: asyncio.to_thread(server.prepare))
        await asyncio.to_thread(server.new_bucket, s3.BUCKET)
        await self._until("kube-apiserver", lambda: self._client.find(_DEFAULT))
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": s3.SECRET},
            "stringData": server.keys,
        }
        await self._client.apply(f"{_DEFAULT}/secrets/{s3.SECRET}", secret)

    async def _crds_are_established(self) -> bool:
        return all(
            any(
                (condition["type"], condition["status"]) == ("Established", "True")
                for condition in definition["status"].get("conditions") or []
            )
            for definition in (await self._client.get(_CRDS))["items"]
        )

    async def _answers(self, url: str) -> bool:
        context = self._plane.certificates.client_context()
        with contextlib.suppress(aiohttp.ClientError, OSError):
            async with aiohttp.ClientSession() as session, session.get(url, ssl=context) as answer:
                return answer.ok
        return False

    async def _until(self, component: str, usable: Callable[[], Awaitable[object]]) -> None:
        try:
            async with asyncio.timeout(_PATIENCE):
                while not await usable():
                    await asyncio.sleep(0.1)
        except TimeoutError:
            evidence = self._services.evidence(component)
            raise LocalError(f"{component} was not ready in {_PATIENCE} s. {evidence}") from None


async def _listens(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True
