"""The operator is killed, stopped, or finds that its ledger is not as it left it."""

import json

from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import condition, eventually


def head(kubectl):
    return f"{kubectl.get('stage', 'stage')['metadata']['uid']}-head"


def test_after_a_kill_in_mid_run_the_stage_finishes_and_no_member_runs_again(user, operator):
    user.pool()
    user.stage('sleep 0.1; test "$STRETTO_MEMBER" -lt 78 || gate', count=80)
    workers = None

    for done in (1, 30):
        user.status(lambda status, done=done: status["members"]["succeeded"] >= done)
        workers = workers or {pod["metadata"]["uid"] for pod in user.pods()}
        operator.kill()
        operator.start()

    eventually(lambda: len(user.starts()) == 80, "the last members to start")
    assert {pod["metadata"]["uid"] for pod in user.pods()} == workers
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(80))
    assert user.starts() == dict.fromkeys(range(80), 1)
    user.pods_go()


def test_a_new_operator_catches_up_with_all_that_happened_without_one(user, kubectl, operator):
    user.pool(workers=3)
    user.stage(count=1, name="finished")
    finished = user.status("Complete", "finished")
    user.stage("gate", count=3, retries=0)
    user.running(3)
    eventually(lambda: user.starts() == {0: 2, 1: 1, 2: 1}, "all members to start")

    assert operator.stop() == 0
    kubectl.run("delete", "pod", user.pods()[0]["metadata"]["name"])
    user.open_gate()
    user.stage(count=1, name="new")
    operator.start()

    assert user.outputs(user.status("Complete")) == indexes(range(3))
    user.status("Complete", "new")
    assert user.status(name="finished") == finished
    # One for each member of the three stages, and one for the member whose worker was deleted.
    assert user.starts().total() == 6


def test_a_ledger_that_another_has_written_is_read_again(user, kubectl):
    pool = user.pool()
    user.stage("gate")
    user.running(2)

    kubectl.run("annotate", "ledger", head(kubectl), "touched=yes")
    user.edit(retries=5)
    user.status(lambda status: status["observedGeneration"] == 2)
    assert kubectl.get("pool", pool)["status"]["coreHoursUsed"] == 0
    user.open_gate()

    assert user.outputs(user.status("Complete")) == indexes(range(4))
    assert user.starts() == dict.fromkeys(range(4), 1)


def test_an_unreadable_ledger_stalls_its_stage_alone_and_is_left_as_it_is(user, kubectl, operator):
    user.pool()
    user.stage("gate", count=1)
    user.running(1)
    name = head(kubectl)

    def set_format(number):
        patch = json.dumps({"spec": {"format": number}})
        kubectl.run("patch", "ledger", name, "--type=merge", "-p", patch)
        return kubectl.get("ledger", name)

    operator.kill()
    from_the_future = set_format(99)
    operator.start()

    stalled = user.condition("Stalled")
    assert stalled["reason"] == "UnreadableLedger"
    assert "Upgrade Stretto" in stalled["message"]
    user.stage(count=1, name="other", template={"command": ["touch", "out"]})
    user.status("Complete", "other")
    assert kubectl.get("ledger", name) == from_the_future

    set_format(1)
    user.open_gate()
    status = user.status("Complete")
    assert condition({"status": status}, "Stalled")["status"] == "False"
    assert user.starts() == {0: 1}


def test_a_stage_whose_ledger_was_deleted_does_not_start_over(user, kubectl):
    user.pool(workers=1)
    user.stage('test "$STRETTO_MEMBER" = 0 || gate', count=2)
    user.status(lambda status: status["members"]["succeeded"] == 1)

    kubectl.run("delete", "ledger", head(kubectl))
    user.open_gate()

    assert "is missing" in user.condition("Stalled")["message"]
    assert user.starts() == {0: 1, 1: 1}
