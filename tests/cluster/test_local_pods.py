"""A local node does what a kubelet would with a pod."""

import json
import os
import subprocess

import pytest

from tests.cluster.kubectl import KubectlError, condition, eventually
from tests.unit.local.pods import config, ended, pod, printed_process, shell, state
from tests.unit.local.processes import LEAVE_ORPHAN, alive

pytestmark = pytest.mark.long


def test_a_container_gets_its_variables_and_none_of_ours(kubectl):
    env = [
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "key"}}},
        {"name": "MIX", "value": "$(POD) $(C_A) $$(POD) $(LATER)"},
        {"name": "LATER", "value": "x"},
    ]
    container = {
        "name": "main",
        "image": "ignored",
        "command": ["env", "ARGUMENT=$(LATER)"],
        "env": env,
        "envFrom": [{"prefix": "C_", "configMapRef": {"name": "c"}}],
        "resources": {"requests": {"cpu": "1500m"}},
    }
    kubectl.apply(config("ConfigMap", "c", A="1"), config("Secret", "s", key="k"), pod(container))
    ended(kubectl)
    seen = dict(line.split("=", 1) for line in kubectl.run("logs", "p").splitlines())
    for name in ("PATH", "HOME", "TMPDIR", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
        del seen[name]
    assert seen == {
        "HOSTNAME": "p",
        "POD": "p",
        "CPU": "2",
        "KEY": "k",
        "C_A": "1",
        "MIX": "p 1 $(POD) $(LATER)",
        "LATER": "x",
        "ARGUMENT": "x",
    }


def test_an_init_container_hands_a_program_to_the_main_one(kubectl, cluster, namespace):
    tools = {"name": "tools", "mountPath": "/tools"}
    deck = {"name": "deck", "mountPath": "/etc/deck.txt", "subPath": "deck"}
    results = {"name": "results", "mountPath": "/results", "subPath": "run"}
    init = shell("cp $(command -v cp) /tools/cp; echo done", "init", volumeMounts=[tools])
    main = {"name": "main", "image": "ignored", "command": ["/tools/cp", "/etc/deck.txt", "out"]}
    main |= {"volumeMounts": [tools, deck, results], "workingDir": "/results"}
    volumes = [
        {"name": "tools", "emptyDir": {}},
        {"name": "deck", "configMap": {"name": "c"}},
        {"name": "results", "persistentVolumeClaim": {"claimName": "results"}},
    ]
    kubectl.apply(
        config("ConfigMap", "c", deck="GRID"), pod(main, initContainers=[init], volumes=volumes)
    )
    assert ended(kubectl)["status"]["phase"] == "Succeeded"
    assert (cluster.volume(namespace, "results") / "run" / "out").read_text() == "GRID"
    assert kubectl.run("logs", "p", "-c", "init") == "done\n"


def test_an_explicit_namespace_waits_for_the_claim_to_be_applied(kubectl, cluster, namespace):
    kubectl.run("annotate", "namespace", namespace, "local.stretto.dev/claims=explicit")
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]
    main = shell("touch /v/made", volumeMounts=[{"name": "v", "mountPath": "/v"}])
    kubectl.apply(pod(main, volumes=volumes))
    kubectl.wait("pod", "p", lambda p: "not found" in condition(p, "PodScheduled")["message"])
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "v"}}
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
    kubectl.run("create", "-f", "-", input=json.dumps(claim | {"spec": size}))
    ended(kubectl)
    assert (cluster.volume(namespace, "v") / "made").exists()


def test_a_projected_token_names_its_pod_and_audience(kubectl):
    token = {"serviceAccountToken": {"path": "token", "audience": "stretto"}}
    main = shell("cat /id/token", volumeMounts=[{"name": "id", "mountPath": "/id"}])
    kubectl.apply(pod(main, volumes=[{"name": "id", "projected": {"sources": [token]}}]))
    uid = ended(kubectl)["metadata"]["uid"]
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
    review["spec"] = {"token": kubectl.run("logs", "p"), "audiences": ["stretto"]}
    verdict = json.loads(kubectl.run("create", "-f", "-", "-o", "json", input=json.dumps(review)))
    assert verdict["status"]["user"]["extra"]["authentication.kubernetes.io/pod-uid"] == [uid]


def test_a_failure_shows_its_code_and_its_last_words(kubectl):
    kubectl.apply(
        pod(shell("printf why > /dev/termination-log; exit 3")),
        pod(shell("echo oops; false", terminationMessagePolicy="FallbackToLogsOnError"), name="q"),
        pod({"name": "main", "image": "ignored", "command": ["no-such-command"]}, name="r"),
        pod(shell("true"), initContainers=[shell("false", "init")], name="s"),
    )
    pods = [ended(kubectl, name) for name in "pqrs"]
    assert {each["status"]["phase"] for each in pods} == {"Failed"}
    written, logged, missing = (state(each)["terminated"] for each in pods[:3])
    assert (written["exitCode"], written["reason"], written["message"]) == (3, "Error", "why")
    assert logged["message"] == "oops\n"
    assert (missing["exitCode"], missing["reason"]) == (128, "StartError")
    assert state(pods[3]) == {"waiting": {"reason": "PodInitializing"}}


def test_a_pod_waits_for_a_missing_secret_and_then_runs(kubectl):
    volumes = [{"name": "s", "secret": {"secretName": "s"}}]
    mounting = shell("cat /s/KEY", volumeMounts=[{"name": "s", "mountPath": "/s"}])
    kubectl.apply(
        pod(shell("printf $KEY", envFrom=[{"secretRef": {"name": "s"}}])),
        pod(mounting, volumes=volumes, name="q"),
    )
    kubectl.wait(
        "pod", "p", lambda p: state(p)["waiting"]["reason"] == "CreateContainerConfigError"
    )
    eventually(lambda: "FailedMount" in [event["reason"] for event in kubectl.list("events")])
    kubectl.apply(config("Secret", "s", KEY="k"))
    for name in "pq":
        ended(kubectl, name)
        assert kubectl.run("logs", name) == "k"


def test_on_failure_restarts_a_container_and_a_sidecar_does_not_hold_the_pod(kubectl):
    script = "test -e tried || { touch tried; echo first; exit 1; }"
    sidecar = shell("sleep 600", "sidecar", restartPolicy="Always")
    kubectl.apply(pod(shell(script), restartPolicy="OnFailure", initContainers=[sidecar]))
    status = ended(kubectl)["status"]
    assert (status["phase"], status["containerStatuses"][0]["restartCount"]) == ("Succeeded", 1)
    assert kubectl.run("logs", "p", "-c", "main", "--previous") == "first\n"


def test_a_deadline_fails_the_pod(kubectl):
    kubectl.apply(pod(shell("sleep 600"), activeDeadlineSeconds=1))
    status = ended(kubectl)["status"]
    assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")


def test_deletion_sends_sigterm_and_after_the_grace_kills_the_tree(kubectl, tmp_path):
    script = f"trap 'touch {tmp_path}/told' TERM; {LEAVE_ORPHAN}; while :; do sleep 9 & wait; done"
    kubectl.apply(pod(shell(script), terminationGracePeriodSeconds=600))
    orphan = printed_process(kubectl)
    kubectl.run("delete", "pod", "p", "--wait=false")
    eventually((tmp_path / "told").exists)
    assert alive(orphan)
    kubectl.run("delete", "pod", "p", "--grace-period=1")
    assert not alive(orphan)


def test_logs_can_be_followed_from_their_tail(kubectl, tmp_path):
    os.mkfifo(tmp_path / "more")
    kubectl.apply(pod(shell(f"echo 1; echo 2 > /dev/stderr; cat {tmp_path}/more")))
    kubectl.wait("pod", "p", "Ready")
    eventually(lambda: kubectl.run("logs", "p") == "1\n2\n")
    command = kubectl.command("logs", "p", "-f", "--tail=1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "2\n"
        (tmp_path / "more").write_text("3\n")
        assert follower.stdout.read() == "3\n"


def test_exec_carries_stdin_both_outputs_and_the_exit_code(kubectl):
    kubectl.apply(pod(shell("sleep 600", env=[{"name": "WHO", "value": "me"}])))
    kubectl.wait("pod", "p", "Ready")
    data = bytes(range(256)) * 20_000
    command = kubectl.command("exec", "-i", "p", "--", "sh", "-c", "cat; echo $WHO >&2; exit 7")
    done = subprocess.run(command, input=data, capture_output=True)
    assert (done.returncode, done.stdout == data, done.stderr[:3]) == (7, True, b"me\n")
    with pytest.raises(KubectlError, match="no-such-command"):
        kubectl.run("exec", "p", "--", "no-such-command")


def test_a_job_completes_and_its_pods_go_with_it(kubectl):
    template = {"spec": pod(shell("echo $JOB_COMPLETION_INDEX"))["spec"]}
    spec = {"completions": 3, "parallelism": 3, "completionMode": "Indexed", "template": template}
    kubectl.apply(
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec}
    )
    kubectl.wait("job", "j", "Complete")
    assert sorted(kubectl.run("logs", "-l", "job-name=j").split()) == ["0", "1", "2"]
    kubectl.run("delete", "job", "j")
    eventually(lambda: not kubectl.list("pods"))


def test_a_quota_holds_a_deployment_back_and_its_namespace_can_be_deleted(kubectl, namespace):
    kubectl.run("create", "quota", "q", "--hard=pods=1")
    kubectl.wait("quota", "q", lambda quota: quota["status"]["used"])
    kubectl.run("create", "deployment", "d", "--image=x", "--replicas=2", "--", "sleep", "600")
    deployment = kubectl.wait("deployment", "d", lambda d: d["status"]["readyReplicas"] == 1)
    assert "exceeded quota" in condition(deployment, "ReplicaFailure")["message"]
    kubectl.run("delete", "namespace", namespace)
    assert kubectl.list("pods") == []
