"""The client for scripts and notebooks. Each call blocks, and raises StrettoError."""

import json
from collections.abc import Awaitable, Callable
from os import PathLike
from pathlib import Path
from typing import Any, overload

from stretto.api.base import API_VERSION
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.client import remote, submission, submitting, threads
from stretto.client.download import Downloaded
from stretto.client.handles import Stage, Value, Workflow, notify
from stretto.client.members import Member
from stretto.client.remote import RemoteStage, RemoteWorkflow
from stretto.client.retry import Retried
from stretto.errors import StrettoError

__all__ = ["Client", "Downloaded", "Member", "Retried", "Stage", "StrettoError", "Workflow"]

Manifest = dict[str, Any] | EnsembleStage | EnsembleWorkflow


class Client:
    """The arguments mean what they mean to kubectl. No connection is held between calls."""

    def __init__(
        self,
        kubeconfig: str | PathLike[str] | None = None,
        context: str | None = None,
        namespace: str | None = None,
    ) -> None:
        self.kubeconfig = Path(kubeconfig).expanduser().absolute() if kubeconfig else None
        self.context, self.namespace = context, namespace

    @overload
    def submit(self, manifest: EnsembleWorkflow, name: str | None = None) -> Workflow: ...

    # Only the content tells which it is. A union would make every caller narrow the type.
    @overload
    def submit(
        self,
        manifest: str | PathLike[str] | dict[str, Any] | EnsembleStage,
        name: str | None = None,
    ) -> Stage | Any: ...

    def submit(
        self,
        manifest: str | PathLike[str] | Manifest,
        name: str | None = None,
    ) -> Stage | Workflow:
        """As `stretto submit`: check, upload local inputs, apply. A file must have just one."""
        if isinstance(manifest, dict | EnsembleStage | EnsembleWorkflow):
            prepared = submission.prepare(_plain(manifest))
        else:
            prepared = submission.prepare([Path(manifest).expanduser()])
        if (count := len(prepared.stages)) != 1:
            raise StrettoError(
                f"Submit one EnsembleStage or EnsembleWorkflow at a time. There are {count} here."
            )

        async def work(connection: RemoteStage) -> Stage | Workflow:
            *_, applied = await submitting.submit(
                connection.client,
                prepared,
                namespace=self.namespace,
                default_namespace=connection.namespace,
                name=name,
                notify=notify,
            )
            handle = Workflow if applied.kind == "EnsembleWorkflow" else Stage
            return handle(applied.name, str(applied.namespace), self)

        return self._call("", self.namespace, work)

    def stage(self, name: str) -> Stage:
        """A stage that is in the cluster."""
        found = self._call(name, self.namespace, RemoteStage.get)
        return Stage(name, found.metadata.namespace, self)

    def workflow(self, name: str) -> Workflow:
        """A workflow that is in the cluster."""
        found = self._call(
            name, self.namespace, lambda c: RemoteWorkflow(c.client, c.namespace, name).get()
        )
        return Workflow(name, found.metadata.namespace, self)

    def _call(
        self, name: str, namespace: str | None, work: Callable[[RemoteStage], Awaitable[Value]]
    ) -> Value:
        async def connected() -> Value:
            async with remote.connect(name, self.kubeconfig, self.context, namespace) as connection:
                return await work(connection)

        return threads.run(connected)


def _plain(manifest: Manifest) -> dict[str, Any]:
    def convert(value: object) -> object:
        if isinstance(value, range):
            return list(value)
        if isinstance(value, PathLike):
            return str(value)
        # NumPy's arrays and numbers, and pandas' series.
        if hasattr(value, "tolist"):
            return value.tolist()
        raise StrettoError(f"A manifest cannot hold a {type(value).__name__}. Write it as text.")

    if not isinstance(manifest, dict):
        # Without the defaults: the namespace "default" would overrule the client's.
        wanted: dict[str, Any] = {"metadata": {"name", "namespace"}, "spec": True}
        manifest = manifest.model_dump(include=wanted, exclude_unset=True, exclude_none=True)
    has_steps = isinstance(spec := manifest.get("spec"), dict) and "steps" in spec
    kind = "EnsembleWorkflow" if has_steps else "EnsembleStage"
    whole = {"apiVersion": API_VERSION, "kind": kind} | manifest
    plain: dict[str, Any] = json.loads(json.dumps(whole, default=convert))
    return plain
