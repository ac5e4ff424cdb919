"""The chart's own Deployment runs stages, through upgrades and until it is removed."""

import pytest

from tests.cluster.chart.health import health
from tests.cluster.chart.helm import HelmError
from tests.cluster.chart.release import pool
from tests.cluster.controller.user import User, indexes


def assert_untroubled(log):
    assert "Ready for" in log
    assert "forbidden" not in log.lower()
    assert "Traceback" not in log


def test_an_upgrade_in_mid_run_loses_no_member(release, kubectl, tmp_path):
    user, name = User(kubectl, tmp_path), kubectl.namespace
    release.run(pools={name: pool()})
    user.stage("[ $STRETTO_MEMBER -lt 2 ] || gate", count=6, pools=[name])
    user.status(lambda s: (s["members"]["succeeded"], s["members"]["running"]) == (2, 2))
    first, workers = release.leader(), {pod["metadata"]["uid"] for pod in user.pods()}
    keys = release.kubectl.get("secret", "stretto-tls")["data"]
    assert_untroubled(release.log())

    release.run(pools={name: pool()})

    release.leader(but=first)
    release.kubectl.wait_gone("pod", first)
    assert "The leader answers" in release.helm.run("test", "stretto", "--logs")
    assert release.kubectl.get("secret", "stretto-tls")["data"] == keys
    assert {pod["metadata"]["uid"] for pod in user.pods()} == workers
    assert health(kubectl.get("stage", "stage")) == ("Progressing", "Running")
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(6))
    assert user.starts() == dict.fromkeys(range(6), 1)
    assert health(kubectl.get("stage", "stage"))[0] == "Healthy"
    assert_untroubled(release.log())


@pytest.mark.long
def test_a_confined_release_serves_only_its_namespaces_and_its_removal_hangs_nothing(
    release, kubectl, new_namespace, tmp_path
):
    name = kubectl.namespace
    served, other = User(kubectl, tmp_path), User(kubectl.within(new_namespace()), tmp_path)
    other.stage(count=1, pools=[name])
    # As under Argo CD, which syncs no Lease.
    release.run(namespaces=[name], pools={name: pool()}, lease={"install": False})
    served.stage(count=1, name="brief", pools=[name], ttlAfterFinished="1s")
    served.stage("gate", count=1, pools=[name])

    served.running(1)
    kubectl.wait_gone("stage", "brief")
    assert "status" not in other.kubectl.get("stage", "stage")
    assert not other.pods()
    assert_untroubled(release.log())
    account = f"--as=system:serviceaccount:{release.helm.namespace}:stretto"
    assert "pods" in kubectl.run("auth", "can-i", "--list", account)
    assert "pods" not in other.kubectl.run("auth", "can-i", "--list", account)

    release.helm.uninstall()

    release.operators_go()
    assert kubectl.get("stage", "stage")["status"]["phase"] == "Running"
    assert served.pods()
    kubectl.run("delete", "namespace", name, "--timeout=60s")


@pytest.mark.long
def test_helm_test_fails_when_no_operator_leads(release):
    release.run(replicas=0, test={"timeoutSeconds": 0})
    with pytest.raises(HelmError, match=r"No leader answers at 127\.0\.0\.1"):
        release.helm.run("test", "stretto", "--logs")
