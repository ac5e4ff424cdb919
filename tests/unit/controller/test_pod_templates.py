"""A podTemplate adds to a worker's pod, and takes nothing from the pool or from the agent."""

import json

import pytest

from stretto.agent.settings import Settings
from stretto.api.template import PodTemplate
from stretto.core import pod_rules
from tests.unit.controller.resources import pod_of, pool, stage
from tests.unit.controller.test_pods import AGENT, volume_at

FULL = {
    "labels": {"kueue.x-k8s.io/queue-name": "batch", "notstretto.dev/team": "a"},
    "annotations": {"karpenter.sh/do-not-disrupt": "false"},
    "serviceAccountName": "s3",
    "runtimeClassName": "nvidia",
    "securityContext": {"runAsUser": 1000},
    "volumes": [
        {"name": "ram", "emptyDir": {"medium": "Memory", "sizeLimit": "1Ti"}},
        {"name": "licence", "secret": {"secretName": "licence"}},
    ],
    "volumeMounts": [
        {"name": "ram", "mountPath": "/ram"},
        {"name": "licence", "mountPath": "/licence"},
    ],
    "env": [
        {"name": "PLAIN", "value": "x"},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}},
    ],
    "envFrom": [{"configMapRef": {"name": "plain"}}, {"secretRef": {"name": "many"}}],
}


def pod_with(extras, **spec):
    template = {"image": "flow", "command": ["flow"], "disk": "1Gi", "podTemplate": extras}
    spot = pool(nodeSelector={"node-pool": "spot"}, tolerations=[{"key": "spot"}])
    return pod_of(stage(template=template, **spec), spot, "onprem-0", None, AGENT)


def variables(pod):
    return {each["name"]: each.get("value", "") for each in pod["spec"]["containers"][0]["env"]}


def test_the_fullest_template_leaves_the_pools_nodes_and_size_as_they_are():
    def bounds(pod):
        spec = pod["spec"]
        containers = spec["initContainers"] + spec["containers"]
        limits = [(each["resources"], each["securityContext"]) for each in containers]
        return spec["nodeSelector"], spec["tolerations"], limits

    assert not list(pod_rules.problems(PodTemplate.model_validate(FULL)))
    pod = pod_with(FULL)
    assert bounds(pod) == bounds(pod_with({}))
    assert pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    assert pod["spec"]["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    "extras",
    [
        {"labels": {"stretto.dev/leader": "true"}},
        {"annotations": {"local.stretto.dev/anything": "1"}},
        {"annotations": {"container.apparmor.security.beta.kubernetes.io/worker": "unconfined"}},
        {"annotations": {"seccomp.security.alpha.kubernetes.io/pod": "unconfined"}},
        {"envFrom": [{"prefix": "STRETTO_AGENT_", "configMapRef": {"name": "a"}}]},
    ],
)
def test_what_would_speak_for_stretto_or_lift_a_confinement_is_refused(extras):
    (problem,) = pod_rules.problems(PodTemplate.model_validate(extras))
    assert problem.path[3] in extras


def test_env_from_cannot_give_the_agent_a_setting():
    names = "OPERATOR", "CA", "FIRST_GRANT", "STORE_DIR", "STORE_URL", "TOKEN_FILE", "NODE"
    from_config_map = {f"STRETTO_AGENT_{name}": "1" for name in names}
    own = variables(pod_with(FULL))
    assert Settings.read(from_config_map | own) == Settings.read(own)


def test_the_agent_is_told_of_every_secret_and_of_nothing_else():
    store = {"s3": {"url": "s3://results", "secretName": "store"}}
    pod = pod_with(FULL, store=store, inputs=[{"configMap": "deck"}, {"secret": "input"}])

    told = json.loads(variables(pod)["STRETTO_AGENT_SECRETS"])

    volumes = [volume_at(pod, path) for path in told["paths"]]
    names = [each.get("secret", {}).get("secretName", each["name"]) for each in volumes]
    assert names == ["stretto-token", "store", "input", "licence", "many"]
    assert told["variables"] == ["KEY"]


def test_the_disk_has_room_for_the_workers_own_copy_of_the_inputs():
    container = pod_with({}, inputs=[{"configMap": "deck"}])["spec"]["containers"][0]
    assert container["resources"]["requests"]["ephemeral-storage"] == str(2 * 2**30)
