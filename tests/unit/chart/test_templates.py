from dataclasses import replace

import pytest

from stretto.api import crds
from stretto.api.ledger import STAGE_UID_LABEL
from stretto.controller.pods import GANG_LABEL
from tests.cluster.chart.release import pool


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


@pytest.fixture(scope="module")
def usual(helm):
    return helm.template(pools={"123": pool(maxWorkers=100_000), "gone": None})


@pytest.fixture(scope="module")
def confined(helm):
    return helm.template(
        namespaces=["a", "007"],
        networkPolicy={"metricsFrom": [], "workerNamespaces": ["a", "b"]},
        image={"repository": "localhost:5000/hpc/stretto", "digest": "sha256:" + "0" * 64},
        runAsUser=None,
        replicas=2,
    )


def test_the_crds_come_through_helm_unchanged_and_are_kept(usual):
    rendered = {
        each["metadata"]["name"]: each for each in of_kind(usual, "CustomResourceDefinition")
    }
    assert "{{" in str(rendered)
    for definition in crds.definitions():
        found = rendered[definition["metadata"]["name"]]
        assert found["spec"] == definition["spec"]
        assert found["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


def test_without_a_cluster_pools_are_ordinary_objects(usual):
    (found,) = of_kind(usual, "WorkerPool")
    assert (found["metadata"]["name"], found["spec"]) == ("123", pool(maxWorkers=100_000))
    assert "helm.sh/hook" not in found["metadata"]["annotations"]


def test_workers_dial_the_service_that_selects_the_leader(usual):
    (service,) = (
        s for s in of_kind(usual, "Service") if "stretto.dev/leader" in s["spec"]["selector"]
    )
    (deployment,) = of_kind(usual, "Deployment")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    (port,) = service["spec"]["ports"]
    address = f"{service['metadata']['name']}.stretto-system.svc:{port['port']}"
    listening = {each["name"]: each["containerPort"] for each in container["ports"]}
    assert f"--advertise-address={address}" in container["args"]
    assert f"--dispatch-address=[$(POD_IP)]:{listening[port['targetPort']]}" in container["args"]


def test_only_several_replicas_get_a_disruption_budget(usual, confined):
    assert not of_kind(usual, "PodDisruptionBudget")
    assert of_kind(confined, "PodDisruptionBudget")


def test_the_agent_comes_from_the_operators_own_image(confined):
    pod = of_kind(confined, "Deployment")[0]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["image"] == "localhost:5000/hpc/stretto@sha256:" + "0" * 64
    assert f"--agent-image={container['image']}" in container["args"]
    assert "runAsUser" not in pod["securityContext"]


def test_the_policies_admit_stages_pods_to_dispatch_and_nobody_to_workers(confined):
    policies = {
        each["metadata"]["namespace"]: each["spec"]
        for each in of_kind(confined, "NetworkPolicy")
        if not each["metadata"]["name"].endswith("-gangs")
    }
    stages = {"matchExpressions": [{"key": STAGE_UID_LABEL, "operator": "Exists"}]}

    # With nobody to read the metrics there is no rule for them: an empty one would admit all.
    (dispatch,) = policies.pop("stretto-system")["ingress"]
    workers, test = dispatch["from"]
    assert dispatch["ports"] == [{"port": 7400}]
    assert workers["podSelector"] == stages
    assert workers["namespaceSelector"]["matchExpressions"][0]["values"] == ["a", "007"]
    assert test == {
        "podSelector": {"matchLabels": of_kind(confined, "Pod")[0]["metadata"]["labels"]}
    }
    closed = {"podSelector": stages, "policyTypes": ["Ingress"]}
    assert policies == dict.fromkeys(["a", "007", "b"], closed)


def test_gangs_may_talk_within_each_namespace_where_workers_are_closed(confined):
    policies = {
        each["metadata"]["namespace"]: each["spec"]
        for each in of_kind(confined, "NetworkPolicy")
        if each["metadata"]["name"].endswith("-gangs")
    }
    gangs = {"podSelector": {"matchExpressions": [{"key": GANG_LABEL, "operator": "Exists"}]}}
    opened = gangs | {"policyTypes": ["Ingress"], "ingress": [{"from": [gangs]}]}
    assert policies == dict.fromkeys(["a", "007", "b"], opened)


def test_the_longest_release_name_gives_valid_names(helm):
    objects = replace(helm, release="1." + "x" * 51).template()
    names = [each["metadata"]["name"] for each in of_kind(objects, "Service")]
    assert len(set(names)) == 2
    assert all(len(name) <= 63 and name[0].isalpha() and "." not in name for name in names)


def test_a_further_release_without_the_crds_has_no_object_of_the_first(helm, confined):
    def names(objects):
        return {(e["kind"], e["metadata"].get("namespace"), e["metadata"]["name"]) for e in objects}

    further = replace(helm, release="second").template(namespaces=["b"], crds={"install": False})
    assert of_kind(further, "ClusterRole")
    assert not names(further) & names(confined)
