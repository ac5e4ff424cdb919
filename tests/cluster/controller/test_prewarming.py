"""Placeholders hold real nodes for a stage that is expected, and make way for its workers."""

import json
import time

from stretto.api.template import Template
from stretto.core.prewarm.memory import kind_of
from tests.cluster.kubectl import condition, eventually

TEMPLATE = {"image": "forecast:7", "command": ["sh", "-c", "echo > out"]}


def placeholders(user):
    return user.kubectl.list("pods", "stretto.dev/placeholder")


def expecting(user, operator, cap, within):
    """A pool that remembers an hourly stage on two workers, which is due at any moment."""
    operator.stop()
    pool = user.cloud(startupTime="4s", prewarm={"maxCostPerDay": cap, "worth": 100})
    kind, namespace = kind_of(Template(**TEMPLATE)), user.kubectl.namespace
    last = round(time.time()) - 3600
    times = [last - 7218 - within, last - 3600 - within, last]
    habit = {"namespace": namespace, "submissions": " ".join(f"{t}:{kind.kind}:9:2" for t in times)}
    kinds = [{"kind": f"{namespace}/{kind.kind}", "image": kind.image}]
    patch = json.dumps({"status": {"prewarm": {"habits": [habit], "kinds": kinds}}})
    user.kubectl.run("patch", "pool", pool, "--subresource=status", "--type=merge", "-p", patch)
    operator.start()
    return pool


def test_workers_take_the_held_nodes_even_after_a_restart(user, kubectl, operator):
    pool = expecting(user, operator, cap=1000, within=40)

    def running():
        return [pod for pod in placeholders(user) if pod["status"]["phase"] == "Running"]

    eventually(lambda: len(running()) == 2, "the placeholders")
    held = running()
    assert {(p["spec"]["priority"], p["spec"]["containers"][0]["image"]) for p in held} == {
        (-10, "forecast:7")
    }
    operator.kill()
    operator.start()
    user.stage(count=2, template=TEMPLATE, budget=500, objective="Fastest")
    status = user.status("Complete")

    volume = kubectl.cluster.volume(kubectl.namespace, "results") / status["storePath"]
    nodes = {json.loads(path.read_text())["node"] for path in volume.glob("attempts/*/*.json")}
    assert nodes <= {pod["spec"]["nodeName"] for pod in held}
    score = kubectl.wait("pool", pool, lambda p: p["status"]["prewarm"]["cost"])["status"][
        "prewarm"
    ]
    assert (score["hits"], score["misses"]) == (1, 0)
    assert operator.samples("stretto_pool_prewarm_hits_total", pool=pool) == [1]

    user.edit_pool(pool, prewarm=None)
    eventually(lambda: not placeholders(user), "the placeholders to go")


def test_the_cap_limits_the_nodes_and_one_ends_by_itself_with_no_operator(user, kubectl, operator):
    pool = expecting(user, operator, cap=40, within=15)
    capped = kubectl.wait("pool", pool, lambda p: condition(p, "Prewarming")["status"] == "False")
    [pod] = eventually(lambda: placeholders(user), "a placeholder")
    operator.kill()
    assert condition(capped, "Prewarming")["reason"] == "CapReached"

    name = pod["metadata"]["name"]
    kubectl.wait("pod", name, lambda each: each["status"]["phase"] in ("Succeeded", "Failed"))
    operator.start()
    score = kubectl.wait("pool", pool, lambda p: p["status"]["prewarm"]["misses"])["status"]
    assert 0 < score["prewarm"]["wasted"] == score["prewarm"]["costLastDay"] <= 40
    eventually(lambda: not placeholders(user), "the placeholder to go")
