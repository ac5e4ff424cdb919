"""A user who writes workflows."""

import json
from collections import Counter

from tests.cluster.controller.user import User
from tests.cluster.kubectl import condition

KIND = "ensembleworkflow"


class Author(User):
    def step(self, name, script="", count=1, spec=None, template=None, **fields):
        """Members note their start, and run the script. `gate` waits for `open_gate`."""
        script = (
            'gate() { until [ -e "$SCRATCH/gate" ]; do sleep 0.05; done; }\n'
            f'echo {name} $STRETTO_CYCLE $STRETTO_MEMBER >> "$SCRATCH/starts"\n'
            f"touch out\n{script}"
        )
        usual = {
            "image": "member",
            "command": ["sh", "-ec", script],
            "env": {"SCRATCH": str(self.scratch)},
        }
        given = {
            "members": {"count": count},
            "template": usual | (template or {}),
            "outputs": ["out"],
        }
        return {"name": name, "spec": given | (spec or {})} | fields

    def workflow(self, *steps, name="flow", **spec):
        usual = {"store": {"volume": {"claimName": "results"}}, "pools": self.pools}
        self.kubectl.apply(
            {
                "apiVersion": "stretto.dev/v1alpha1",
                "kind": "EnsembleWorkflow",
                "metadata": {"name": name},
                "spec": usual | {"steps": list(steps)} | spec,
            }
        )

    def edit(self, name="flow", **spec):
        self.kubectl.run("patch", KIND, name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def starts(self):
        """How often each (step, cycle, member) has started."""
        lines = map(str.split, (self.scratch / "starts").read_text().splitlines())
        return Counter((step, int(cycle), int(member)) for step, cycle, member in lines)

    def status(self, until=bool, name="flow", timeout=60):
        test = until if isinstance(until, str) else lambda flow: until(flow["status"])
        return self.kubectl.wait(KIND, name, test, timeout)["status"]

    def condition(self, kind, name="flow"):
        return condition({"status": self.status(kind, name)}, kind)

    def output(self, status, run, member=0):
        """`run` is a directory in the workflow's, such as `cycle/2/forecast`."""
        volume = self.kubectl.cluster.volume(self.kubectl.namespace, "results")
        return (volume / status["storePath"] / run / f"members/{member}/out").read_text().split()
