"""Who may do what, as the API server sees it, under the release that the whole suite uses."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import pytest

from tests.cluster.controller.operator_process import RELEASE
from tests.cluster.kubectl import Kubectl

READING = ["list ensemblestages", "list ensembleworkflows", "get ledgers", "list workerpools"]
WRITING = [
    f"{verb} {kind}"
    for kind in ("ensemblestages", "ensembleworkflows")
    for verb in ("create", "patch", "delete")
]
NOBODYS = [
    *(f"{verb} ledgers" for verb in ("create", "update", "patch", "delete")),
    *(f"{verb} ensemblestages --subresource=status" for verb in ("update", "patch")),
    "patch ensembleworkflows --subresource=status",
    "patch workerpools",
    "patch workerpools --subresource=status",
]


def allowed(kubectl, who, questions):
    def can(question):
        command = kubectl.command("auth", "can-i", *question.split(), f"--as={who}")
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.stdout.startswith(("yes", "no")), done.stderr
        assert "doesn't have a resource type" not in done.stderr
        return done.returncode == 0

    with ThreadPoolExecutor(2) as threads:
        return list(compress(questions, threads.map(can, questions)))


@pytest.mark.parametrize(
    ("role", "rights"),
    [("view", READING), ("edit", READING + WRITING), ("admin", READING + WRITING)],
    ids=["view", "edit", "admin"],
)
def test_the_usual_roles_cover_stages_but_write_no_ledger_status_or_pool(kubectl, role, rights):
    kubectl.run("create", "rolebinding", role, f"--clusterrole={role}", "--user=somebody")
    assert allowed(kubectl, "somebody", READING + WRITING + NOBODYS) == rights


def test_somebody_without_a_role_reads_only_the_pools(kubectl):
    assert allowed(kubectl, "somebody", READING) == ["list workerpools"]
    assert kubectl.run("get", "pools", "--as=somebody", "-o", "json")


def test_the_operator_has_no_secret_but_its_own_and_cannot_add_to_its_rights(cluster, kubectl):
    who = f"system:serviceaccount:{RELEASE}:{RELEASE}"
    own = [f"get secrets/{RELEASE}-tls", f"update leases/{RELEASE}", "patch pods"]
    never = [
        *("get secrets/other", "list secrets", "create secrets", "create leases"),
        *("create pods --subresource=exec", "create rolebindings", "patch workerpools"),
    ]
    assert allowed(Kubectl(cluster, RELEASE), who, own + never) == own
    assert allowed(kubectl, who, own) == []


def test_the_api_server_takes_every_option_at_the_restricted_level(release):
    kubectl = release.kubectl
    kubectl.run("label", "ns", kubectl.namespace, "pod-security.kubernetes.io/warn=restricted")
    objects = release.helm.template(
        replicas=2,
        crds={"install": False},
        namespaces=[kubectl.namespace],
        imagePullSecrets=[{"name": "pull"}],
        runAsUser=1_000_680_000,
        nodeSelector={"role": "system"},
        tolerations=[{"operator": "Exists"}],
        affinity={"podAntiAffinity": {}},
        priorityClassName="system-cluster-critical",
        podLabels={"team": "hpc"},
        podAnnotations={"note": "1"},
    )
    everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})

    said = kubectl.run(
        "create", "--dry-run=server", "--warnings-as-errors", "-f", "-", input=everything
    )

    assert "poddisruptionbudget.policy/stretto created" in said
