"""The cluster refuses a worker's pod, changes it, cannot start it, or has no machine for it."""

import base64
import json

import pytest
from aiohttp import web

from tests.cluster.controller.admission import calling, denying
from tests.cluster.controller.serving import serving
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import condition, eventually

pytestmark = pytest.mark.long


async def broken(request):
    return web.Response(status=503)


async def inject(request):
    review = await request.json()
    sidecar = {
        "name": "deaf-sidecar",
        "image": "mesh",
        "command": ["sh", "-c", "trap '' TERM; sleep 600"],
        "securityContext": review["request"]["object"]["spec"]["containers"][0]["securityContext"],
    }
    patch = json.dumps([{"op": "add", "path": "/spec/containers/0", "value": sidecar}])
    response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
    response["patch"] = base64.b64encode(patch.encode()).decode()
    return web.json_response(review | {"response": response})


def test_a_sidecar_that_never_exits_holds_up_neither_the_stage_nor_its_bill(user, kubectl):
    user.cloud(workers=1)
    patient = {"podTemplate": {"terminationGracePeriodSeconds": 20}}
    with serving(kubectl.cluster, inject) as url, calling(kubectl, url, "deaf-sidecar"):
        user.stage(count=2, deadline="60s", template=patient)
        status = user.status("Complete")

    (pod,) = user.pods()
    states = {each["name"]: set(each["state"]) for each in pod["status"]["containerStatuses"]}
    assert states == {"deaf-sidecar": {"running"}, "worker": {"terminated"}}
    assert user.outputs(status) == indexes(range(2))
    user.pods_go()
    assert user.status()["cost"] == status["cost"] > 0


@pytest.mark.parametrize("refuser", ["a policy", "a webhook that is down"])
def test_a_refusal_at_admission_is_told_and_asked_about_ever_more_rarely(
    user, kubectl, operator, refuser
):
    def refused():
        counts = (operator.samples("stretto_api_requests_total", code=c) for c in ("422", "500"))
        return sum(map(sum, counts))

    user.pool(workers=1)
    words = "no pods today" if refuser == "a policy" else "failed calling webhook"
    before = refused()
    with (
        serving(kubectl.cluster, broken) as url,
        denying(kubectl, "CREATE", words)
        if refuser == "a policy"
        else calling(kubectl, url, words),
    ):
        user.stage(count=2)
        stalled = user.condition("Stalled")
        assert (stalled["reason"], words in stalled["message"]) == ("WorkerRefused", True)
        eventually(lambda: refused() >= before + 2, "a second try")

    assert user.outputs(user.status("Complete")) == indexes(range(2))
    # The pauses are of 5, 10, 20 and 40 s.
    assert refused() <= before + 4


def test_a_quota_is_the_capacity_that_a_stage_makes_do_with(user, kubectl):
    kubectl.run("create", "quota", "one", "--hard=pods=1")
    kubectl.wait("quota", "one", lambda quota: quota["status"]["used"])
    user.pool(workers=3)
    user.stage("gate", count=6)

    def explained(status):
        reconciling = condition({"status": status}, "Reconciling")
        return status["members"]["running"] and "exceeded quota: one" in reconciling["message"]

    assert condition({"status": user.status(explained)}, "Stalled")["status"] == "False"
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(6))


def test_what_a_pod_lacks_stalls_its_stage_until_it_is_there(user, kubectl):
    def mounting(source):
        volumes = [{"name": "own"} | source]
        return {"volumes": volumes, "volumeMounts": [{"name": "own", "mountPath": "/own"}]}

    item = {"key": "host", "path": "host"}
    lacking = {
        "CreateContainerConfigError": {"envFrom": [{"configMapRef": {"name": "site"}}]},
        "MissingConfigMap": mounting({"configMap": {"name": "site"}}),
        "MissingSecret": mounting({"projected": {"sources": [{"secret": {"name": "site"}}]}}),
        "FailedMount": mounting({"configMap": {"name": "empty", "items": [item]}}),
    }
    kubectl.run("create", "configmap", "empty")
    user.pool(workers=4)
    for reason, template in lacking.items():
        user.stage(count=1, name=reason.lower(), template={"podTemplate": template})

    for reason in lacking:
        assert user.condition("Stalled", reason.lower())["reason"] == reason
    kubectl.run("create", "configmap", "site")
    kubectl.run("create", "secret", "generic", "site")
    kubectl.run("patch", "configmap", "empty", "-p", '{"data": {"host": "here"}}')

    for reason in lacking:
        assert user.outputs(user.status("Complete", reason.lower())) == indexes([0])


def test_a_pool_that_had_no_machines_is_tried_again_and_bills_none_that_never_came(user, kubectl):
    pool = user.cloud(workers=1, annotations={"local.stretto.dev/nodes": "0"})
    user.stage(count=2, deadline="3m")

    assert user.condition("Stalled")["reason"] == "PoolUnavailable"
    user.pods_go()
    assert user.status()["cost"] == 0
    kubectl.run("annotate", "pool", pool, "local.stretto.dev/nodes-")

    assert user.outputs(user.status("Complete", timeout=120)) == indexes(range(2))
