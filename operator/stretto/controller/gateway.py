"""Lets workers in, and passes on what they say."""

import asyncio
import time
from collections.abc import Mapping
from typing import Final, NamedTuple

from stretto.controller import metrics, translation
from stretto.controller.client import AT_ONCE, PODS, TOKEN_REVIEWS, Client, Object
from stretto.controller.conduct import Conduct
from stretto.controller.context import Identity
from stretto.controller.driver import Driver
from stretto.controller.fleet import Berth
from stretto.controller.keeper import Keeper
from stretto.controller.mirror import Mirror
from stretto.controller.mounts import AUDIENCE
from stretto.controller.sweeper import stage_of
from stretto.core import events
from stretto.core.stage import Stage
from stretto.core.worker import Worker
from stretto.core.workflow.holders import Bench
from stretto.dispatch.protocol import Assigned, Ended, Inventory, Refused, Report
from stretto.dispatch.server import Admitted, Errand, Server

_POD_NAME: Final = "authentication.kubernetes.io/pod-name"
_POD_UID: Final = "authentication.kubernetes.io/pod-uid"
_STRANGER: Final = Refused("this pod is not a worker of any running stage")
_NOT_YET: Final = Refused("the operator has not loaded this worker yet", retry=True)
_NO_ADDRESS: Final = Refused("its pod's status has no address yet", retry=True)
_UNSURE: Final = Refused("the operator cannot renew its Lease", retry=True)


class _Caller(NamedTuple):
    conduct: Conduct
    berth: Berth
    holder: Stage
    worker: Worker


class Gateway:
    def __init__(
        self, client: Client, driver: Driver, pods: Mirror, keepers: Mapping[str, Keeper]
    ) -> None:
        self._client, self._driver, self._pods, self._keepers = client, driver, pods, keepers
        self._turn = asyncio.Semaphore(AT_ONCE)
        self._conduct: dict[Identity, Conduct] = {}
        self._identities: dict[str, Identity] = {}
        """By the pod's UID. Both are kept for as long as the pod is there."""
        pods.subscribe(self._on_pod)
        self.errands: dict[str, Errand] = {}
        """For the pods that read tables, by their UID."""
        self.open = False
        """Until all stages have been listed, a worker cannot be told from a stranger."""
        self.server: Server[Identity] = Server(
            authenticate=self._authenticate,
            connected=self._on_connected,
            message=self._on_message,
            disconnected=self._on_disconnected,
            # The client is fenced only once there has been an election.
            leads=lambda: client.may_write(),
        )

    async def _authenticate(self, token: str) -> Admitted[Identity] | Errand | Refused:
        if not self.open:
            return _NOT_YET
        if not self._client.may_write():
            return _UNSURE
        async with self._turn:
            pod = await self._bearer(token)
        if isinstance(pod, Refused):
            return pod
        if errand := self.errands.get(pod["metadata"]["uid"]):
            return errand
        if (keeper := self._keepers.get(stage_of(pod))) is None:
            return _STRANGER
        if (run := keeper.run) is None:
            return _NOT_YET
        if pod["metadata"]["namespace"] != run.stage.resource.metadata.namespace:
            return _STRANGER
        # Labels only say where to look: anybody can copy them, but not the UID.
        berth = run.fleet.berths.get(pod["metadata"]["name"])
        if berth is None or (holder := run.stage.holder(berth.worker)) is None:
            return _STRANGER
        worker = holder.workers[berth.worker]
        if berth.uid != pod["metadata"]["uid"]:
            return _NOT_YET if berth.uid is None else _STRANGER
        berth.address = pod.get("status", {}).get("podIP", "")
        if worker.gang is not None and not berth.address:
            return _NO_ADDRESS
        identity = self._identities[pod["metadata"]["uid"]] = run.stage.uid, worker.name
        conduct = self._conduct.setdefault(identity, Conduct(worker))
        if conduct.offence:
            return Refused(f"this worker is barred: {conduct.offence}")
        # A stage that was read again has new berths.
        conduct.started = berth.started
        if berth.told != holder.store_path:
            berth.told = holder.store_path
            conduct.turn(worker)
        return Admitted(identity, translation.welcome(holder, worker), conduct.pace)

    async def _bearer(self, token: str) -> Object | Refused:
        """The pod that the token was issued to."""
        if not token:
            return Refused("the token is empty")
        review = {"spec": {"token": token, "audiences": [AUDIENCE]}}
        verdict = (await self._client.create(TOKEN_REVIEWS.path(), review))["status"]
        # After an outage, a worker may dial before its kubelet has renewed the token.
        if not verdict.get("authenticated") and "expired" in verdict.get("error", ""):
            return Refused("the token is not valid: it has expired", retry=True)
        # An authenticator that knows nothing of audiences accepts the token without naming one.
        if not verdict.get("authenticated") or AUDIENCE not in verdict.get("audiences", []):
            return Refused(f"the token is not valid for the audience {AUDIENCE}")
        user = verdict["user"]
        extra, parts = user.get("extra", {}), user["username"].split(":")
        if parts[:2] != ["system", "serviceaccount"] or not {_POD_NAME, _POD_UID} <= extra.keys():
            return Refused("the token is not bound to a pod")
        if self._pods.namespaces and parts[2] not in self._pods.namespaces:
            return _STRANGER
        name, uid = extra[_POD_NAME][0], extra[_POD_UID][0]
        pod = self._pods.objects.get(uid) or await self._client.find(PODS.path(parts[2], name))
        return pod if pod and pod["metadata"]["uid"] == uid else _STRANGER

    def _on_connected(self, identity: Identity, inventory: Inventory) -> None:
        if (found := self._find_or_drop(identity)) is None:
            return
        (conduct, berth, holder, worker), now = found, self._driver.now()
        if {berth.told, inventory.store_path or berth.told} != {holder.store_path}:
            # It has changed hands since its welcome. It dials again, and gets another.
            self.server.drop(identity)
            return
        berth.door = inventory.door
        if isinstance(holder, Bench):
            inventory = Inventory(queues=inventory.queues)
        inventory = conduct.inventory(holder, worker, inventory, now)
        self._driver.handle(translation.connected(now, *identity, inventory))

    def _on_message(self, identity: Identity, report: Report) -> None:
        began = time.perf_counter()
        if (found := self._find_or_drop(identity)) is None:
            return
        (conduct, berth, holder, worker), now = found, self._driver.now()
        if isinstance(holder, Bench) or berth.told != holder.store_path:
            return
        if not worker.assigned:
            # Until it answers, what it says is about the step that it has left.
            if isinstance(report, Assigned) and report.store_path == berth.told:
                conduct.turn(worker)
                self._driver.handle(events.WorkerAssigned(now, *identity))
            return
        report = conduct.report(holder, worker, report, now)
        for event in translation.reported(now, *identity, report):
            self._driver.handle(event)
        if isinstance(report, Ended):
            metrics.DISPATCH_SECONDS.observe(time.perf_counter() - began)
            metrics.ATTEMPTS.labels(report.outcome).inc()

    def _on_disconnected(self, identity: Identity) -> None:
        self._driver.handle(events.WorkerDisconnected(self._driver.now(), *identity))

    def _find_or_drop(self, identity: Identity) -> _Caller | None:
        """What was so when the token was checked may be so no longer."""
        uid, name = identity
        keeper, conduct = self._keepers.get(uid), self._conduct.get(identity)
        if conduct and not conduct.offence and keeper and (run := keeper.run):
            berth, holder = run.fleet.berth(name), run.stage.holder(name)
            if berth and holder:
                return _Caller(conduct, berth, holder, holder.workers[name])
        self.server.drop(identity)
        return None

    def _on_pod(self, pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        if uid not in self._pods.objects and (identity := self._identities.pop(uid, None)):
            self._conduct.pop(identity, None)
