"""What a user does to pools and stages, and what a user looks at."""

import json
from collections import Counter

from stretto.api.ledger import LedgerSpec
from stretto.controller.pods import label_value
from stretto.core.ledger import Stored
from tests.cluster.kubectl import condition, eventually


class User:
    def __init__(self, kubectl, scratch):
        self.kubectl = kubectl
        self.pools = []
        self.scratch = scratch
        (scratch / "starts").touch()

    def pool(self, kind="onprem", workers=2, cpu=1, annotations=None, **spec):
        """Pools belong to no namespace, so each test's have names of their own."""
        name = f"{kind}-{self.kubectl.namespace}"
        spec = {
            "site": "Cloud" if "price" in spec else "OnPrem",
            "nodeSelector": {"pool": name},
            "worker": {"cpu": cpu, "memory": "1Gi"},
            "maxWorkers": workers,
            "startupTime": "1s" if "price" in spec else "0s",
        } | spec
        self.kubectl.apply(_manifest("WorkerPool", name, spec, annotations))
        self.pools.append(name)
        return name

    def cloud(self, kind="cloud", workers=8, **spec):
        """A pool whose workers cost 1 a second."""
        return self.pool(kind, workers, price={"perWorkerHour": 3600}, **spec)

    def stage(self, script="", count=4, name="stage", template=None, **spec):
        """Members note their start, run the script, and write their index to `out`.

        In the script, `gate` waits until `open_gate` is called.
        """
        script = (
            'gate() { until [ -e "$SCRATCH/gate" ]; do sleep 0.05; done; }\n'
            'echo $STRETTO_MEMBER >> "$SCRATCH/starts"\n'
            f"{script}\n"
            "echo $STRETTO_MEMBER > out"
        )
        usual = {
            "image": "member",
            "command": ["sh", "-ec", script],
            "env": {"SCRATCH": str(self.scratch)},
        }
        spec = {
            "members": {"count": count},
            "template": usual | (template or {}),
            "store": {"volume": {"claimName": "results"}},
            "outputs": ["out"],
            "pools": self.pools,
        } | spec
        self.kubectl.apply(_manifest("EnsembleStage", name, spec))

    def edit(self, name="stage", **spec):
        self.kubectl.run("patch", "stage", name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def edit_pool(self, name, **spec):
        self.kubectl.run("patch", "pool", name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def open_gate(self):
        (self.scratch / "gate").touch()

    def starts(self):
        """How often each member has started."""
        return Counter(map(int, (self.scratch / "starts").read_text().split()))

    def status(self, until=bool, name="stage", timeout=60):
        """The status, once a condition of this type, or this function of the status, holds."""
        test = until if isinstance(until, str) else lambda stage: until(stage["status"])
        return self.kubectl.wait("stage", name, test, timeout)["status"]

    def condition(self, kind, name="stage"):
        """The condition, once it is true."""
        return condition({"status": self.status(kind, name)}, kind)

    def running(self, count, name="stage"):
        return self.status(lambda status: status["members"]["running"] == count, name)

    def pods(self, name="stage"):
        return self.kubectl.list("pods", f"stretto.dev/stage={label_value(name)}")

    def pods_go(self, name="stage"):
        eventually(lambda: not self.pods(name), "the workers to go")

    def event(self, reason):
        def find():
            return [e for e in self.kubectl.list("events") if e["reason"] == reason]

        return eventually(find, f"an Event with the reason {reason}")[0]

    def trace(self, name="stage"):
        """The attempts and workers that the ledger tells of."""
        uid = self.kubectl.get("stage", name)["metadata"]["uid"]
        found = self.kubectl.list("ledgers")
        return Stored(uid, {x["metadata"]["name"]: LedgerSpec(**x["spec"]) for x in found}).trace()

    def outputs(self, status):
        """What each published member wrote to `out`."""
        volume = self.kubectl.cluster.volume(self.kubectl.namespace, "results")
        members = volume / status["storePath"] / "members"
        return {int(each.name): (each / "out").read_text().strip() for each in members.iterdir()}


def indexes(members):
    """The outputs that these members should have."""
    return {member: str(member) for member in members}


def _manifest(kind, name, spec, annotations=None):
    metadata = {"name": name, "annotations": annotations or {}}
    return {"apiVersion": "stretto.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
