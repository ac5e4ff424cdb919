"""A worker's node has the wrong time."""

import json

import pytest

from stretto.api import units

pytestmark = pytest.mark.long

DAY = 86400


def test_a_node_that_is_behind_does_not_shorten_the_bill_of_an_end_that_nobody_saw(
    user, kubectl, operator
):
    user.cloud(workers=1)
    user.stage("gate", count=1, deadline="30s", budget=20)
    user.running(1)
    name = user.pods()[0]["metadata"]["name"]
    operator.kill()
    pod = kubectl.wait("pod", name, lambda pod: pod["status"]["phase"] == "Succeeded")
    times = pod["status"]["containerStatuses"][0]["state"]["terminated"]
    lived = units.timestamp(times["finishedAt"]) - units.timestamp(times["startedAt"])

    # The local nodes all have this machine's clock, so the pod is dated again as theirs would.
    path = "/status/containerStatuses/0/state/terminated"
    patch = [
        {"op": "replace", "path": f"{path}/{key}", "value": units.rfc3339(at - DAY)}
        for key in ("startedAt", "finishedAt")
        for at in [units.timestamp(times[key])]
    ]
    kubectl.run(
        "patch", "pod", name, "--subresource=status", "--type=json", "-p", json.dumps(patch)
    )
    operator.start()

    assert lived - 1 <= user.status(lambda status: not status["workers"])["cost"] <= 20
