"""Bad input, and a cluster that will not give what is asked for."""

from tests.cluster.controller.user import indexes


def test_an_unknown_pool_fails_the_stage_before_any_pod_exists(user, kubectl):
    pool = user.pool()
    user.stage(pools=[f"{pool}x"])

    failed = user.condition("Failed")

    assert failed["reason"] == "UnknownPool"
    assert f'Did you mean "{pool}"?' in failed["message"]
    assert not [e for e in kubectl.list("events") if e["involvedObject"]["kind"] == "Pod"]


def test_a_failing_command_shows_its_cause_and_spares_finished_outputs(user):
    user.pool()
    user.stage('if [ "$STRETTO_MEMBER" = 2 ]; then echo diverged >&2; exit 3; fi', retries=1)

    assert "diverged" in user.condition("Failed")["message"]

    status = user.status()
    (failure,) = status["failures"]
    assert (failure["member"], failure["reason"], failure["exitCode"]) == (2, "ExitCode", 3)
    assert user.starts() == {0: 1, 1: 1, 2: 2, 3: 1}
    assert user.outputs(status) == indexes([0, 1, 3])
    user.pods_go()


def test_a_missing_claim_stalls_the_stage_until_it_is_made(user, kubectl):
    kubectl.run("annotate", "namespace", kubectl.namespace, "local.stretto.dev/claims=explicit")
    user.pool(workers=1)
    user.stage(count=2)

    assert '"results" not found' in user.condition("Stalled")["message"]

    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "results"}}
    kubectl.apply(claim | {"spec": spec})
    assert user.outputs(user.status("Complete")) == indexes(range(2))


def test_a_quota_stalls_the_stage_in_the_api_servers_words_until_it_is_lifted(user, kubectl):
    kubectl.run("create", "quota", "none", "--hard=pods=0")
    kubectl.wait("quota", "none", lambda quota: quota["status"]["used"])
    user.pool(workers=1)
    user.stage(count=2)

    assert "exceeded quota: none" in user.condition("Stalled")["message"]

    kubectl.run("delete", "quota", "none")
    user.status("Complete")


def test_a_spec_that_gets_past_the_api_server_fails_with_its_field(user):
    user.pool()
    # Go's idea of a time zone is wider than Python's.
    user.stage(deadline="2099-01-05T12:00:00+24:00")

    failed = user.condition("Failed")

    assert failed["reason"] == "InvalidSpec"
    assert failed["message"].startswith("spec.deadline:")
    assert not user.pods()
