"""The pods of a stage whose members may span workers."""

from stretto.controller.pods import GANG_LABEL, Agent
from tests.unit.controller.resources import pod_of, pool, stage

AGENT = Agent("stretto:1", "stretto:7400", lambda: "certificate")


def pod(gang, uid="uid-1", shunned=(), **spec):
    return pod_of(stage(uid=uid), pool(**spec), "onprem-0", None, AGENT, shunned, gang)


def address(pod):
    variables = {each["name"]: each for each in pod["spec"]["containers"][0]["env"]}
    return variables.get("STRETTO_AGENT_ADDRESS", {}).get("valueFrom")


def test_only_a_gangs_pod_listens():
    assert address(pod(0)) == {"fieldRef": {"fieldPath": "status.podIP"}}
    assert pod(0)["metadata"]["labels"][GANG_LABEL] == "0"
    assert address(pod(None)) is None
    assert GANG_LABEL not in pod(None)["metadata"]["labels"]


def test_a_pod_is_kept_beside_its_own_gang_only():
    affinity = pod(3, shunned=["node-1"], topologyKey="rack")["spec"]["affinity"]
    (rule,) = affinity["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]

    def selected(other):
        return rule["labelSelector"]["matchLabels"].items() <= other["metadata"]["labels"].items()

    assert rule["topologyKey"] == "rack" and "nodeAffinity" in affinity
    assert selected(pod(3))
    assert not selected(pod(4)) and not selected(pod(3, uid="uid-2"))


def test_no_affinity_is_asked_for_without_both_a_gang_and_a_key():
    assert "affinity" not in pod(3)["spec"]
    assert "affinity" not in pod(None, topologyKey="rack")["spec"]
