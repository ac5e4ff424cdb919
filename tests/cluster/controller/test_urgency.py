"""Stages go before others, under the real scheduler; and wait for a queue that gates their pods."""

import base64
import json
import subprocess
import sys

import pytest
from aiohttp import web

from tests.cluster.controller.admission import calling
from tests.cluster.controller.serving import serving
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import condition, eventually

# It saves on SIGTERM, and only an attempt that finds that saved ever ends.
VICTIM = """
trap 'touch "$STRETTO_CHECKPOINT/saved"; exit 1' TERM
touch "$SCRATCH/armed-$STRETTO_MEMBER"
until [ -e "$STRETTO_CHECKPOINT/saved" ]; do sleep 0.05 || true; done
"""
GATE = "kueue.x-k8s.io/admission"


@pytest.fixture
def levels(kubectl):
    names = {level: f"{level.lower()}-{kubectl.namespace}" for level in ("High", "Critical")}
    common = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    kubectl.apply(
        common | {"metadata": {"name": names["High"]}, "value": 10, "preemptionPolicy": "Never"},
        common | {"metadata": {"name": names["Critical"]}, "value": 20},
    )
    yield {level: {"priorityClassName": name} for level, name in names.items()}
    kubectl.run("delete", "priorityclasses", *names.values())


def full_pool(user, levels, short_of):
    if short_of == "room":
        return user.pool(workers=2, urgency=levels)
    cap = {"local.stretto.dev/nodes": "2"}
    more = {"price": {"perWorkerHour": 0}} if short_of == "cloud nodes" else {}
    return user.pool(workers=9, urgency=levels, annotations=cap, **more)


@pytest.mark.parametrize("short_of", ["room", "nodes", "cloud nodes"])
def test_a_critical_stage_takes_a_full_pool_and_the_victims_go_on(user, levels, short_of):
    full_pool(user, levels, short_of)
    user.stage(VICTIM, count=2, name="sweep", retries=0)
    eventually(lambda: len(list(user.scratch.glob("armed-*"))) == 2, "the victims")

    user.stage("gate", count=2, name="storm", urgency="Critical", deadline="5m")
    assert user.running(2, "storm")["urgency"] == "Critical"
    classes = {pod["spec"].get("priorityClassName") for pod in user.pods("storm")}
    assert levels["Critical"]["priorityClassName"] in classes
    assert "Runs at Critical" in user.event("UrgencyRaised")["message"]
    if short_of == "room":
        assert user.event("Preempted")["involvedObject"]["name"] == "sweep"

    user.open_gate()
    assert user.outputs(user.status("Complete", "sweep")) == indexes(range(2))


@pytest.mark.parametrize("short_of", ["room", "nodes"])
def test_a_high_stage_overtakes_those_that_wait_and_kills_nothing(user, levels, short_of):
    full_pool(user, levels, short_of)
    user.stage("gate; sleep 0.3", count=8, name="sweep", deadline="1h")
    user.running(2, "sweep")
    user.stage(count=1, name="waiting", deadline="2h")
    user.stage(count=2, name="high", urgency="High")
    user.status(lambda status: status["urgency"] == "High", "high")
    if short_of == "nodes":
        user.event("NodeAwaited")
    user.open_gate()

    began = {}
    for name in ("sweep", "waiting", "high"):
        user.status("Complete", name)
        attempts = user.trace(name).attempts
        assert {each.outcome for each in attempts} == {"succeeded"}
        began[name] = sorted(each.start for each in attempts)
    assert began["high"][0] < began["waiting"][0]


def test_what_is_not_allowed_or_not_there_is_said_and_the_stage_runs(user, kubectl):
    chosen = {"namespaceSelector": {"matchLabels": {"team": "forecast"}}}
    pool = user.pool(urgency={"High": {"priorityClassName": "absent"}, "Critical": chosen})
    kubectl.wait("pool", pool, lambda p: condition(p, "UrgencyOffered")["status"] == "False")
    reasons = {"High": "PriorityClassNotFound", "Critical": "UrgencyNotAllowed"}
    for level in reasons:
        user.stage(count=1, name=level.lower(), urgency=level)
    for level, reason in reasons.items():
        status = user.status("Complete", level.lower())
        granted = condition({"status": status}, "UrgencyGranted")
        assert (status["urgency"], granted["status"], granted["reason"]) == (
            "Normal",
            "False",
            reason,
        )


async def gate_as_kueue_documents(request):
    review = await request.json()
    asked = review.pop("request")
    patch = [{"op": "add", "path": "/spec/hostname", "value": "seen-by-the-queue"}]
    if asked["object"]["metadata"].get("labels", {}).get("kueue.x-k8s.io/queue-name") == "research":
        patch.append({"op": "add", "path": "/spec/schedulingGates", "value": [{"name": GATE}]})
    response = {"uid": asked["uid"], "allowed": True, "patchType": "JSONPatch"}
    response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
    return web.json_response(review | {"response": response})


def test_a_wait_for_admission_is_learned_and_not_billed(user, kubectl):
    pool = user.cloud(workers=1, localQueueName="research", startupTime="2s")
    with (
        serving(kubectl.cluster, gate_as_kueue_documents) as url,
        calling(kubectl, url, "seen-by-the-queue"),
    ):
        user.stage(count=1, deadline="10m")
        user.event("AwaitingAdmission")
    [pod] = user.pods()
    assert (pod["spec"]["schedulingGates"], user.status()["cost"]) == ([{"name": GATE}], 0)

    lift = '[{"op": "remove", "path": "/spec/schedulingGates"}]'
    kubectl.run("patch", "pod", pod["metadata"]["name"], "--type=json", "-p", lift)
    cost = user.status("Complete")["cost"]
    [worker] = user.trace().workers
    assert 0 < cost <= worker.ended - worker.requested - 19
    learned = kubectl.wait("pool", pool, lambda each: each["status"]["waits"])["status"]
    assert learned["startup"]["medianSeconds"] > 20


def test_plan_has_the_phases_that_real_members_took(user, kubectl, tmp_path):
    pool = user.pool(workers=1, cpu=4)
    user.stage("sleep 0.1", count=24, template={"cores": 1}, deadline="10m")
    user.status("Complete")
    kubectl.wait("pool", pool, lambda each: each["status"]["phases"])
    (tmp_path / "stage.json").write_text(json.dumps(kubectl.get("stage", "stage")))

    command = [sys.executable, "-m", "stretto", "plan", "-f", tmp_path / "stage.json", "-o", "json"]
    done = subprocess.run(
        [*command, "--kubeconfig", kubectl.cluster.kubeconfig], capture_output=True
    )
    [route] = json.loads(done.stdout)["routes"]
    assert (route["bounds"], route["tooLittleHistory"]) == (None, [f"1 wait on {pool} at Normal"])
