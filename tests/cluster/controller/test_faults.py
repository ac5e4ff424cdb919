"""The API server is away or its answers are lost; the operator's own code has a bug."""

import pytest

from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

# Each fault strikes once, and only a stage of three members.
FAULTY = """
from stretto.cli.main import main
from stretto.core import attempts
from stretto.core.planning import planner

def fail_once(module, name, strikes):
    sound = getattr(module, name)
    def faulty(*arguments, **named):
        if not strikes(*arguments):
            return sound(*arguments, **named)
        setattr(module, name, sound)
        raise ZeroDivisionError(name)
    setattr(module, name, faulty)

fail_once(planner, "plan", lambda snapshot: len(snapshot.waiting) == 3)
fail_once(attempts, "end", lambda stage, *_: stage.members.total == 3)
main()
"""
# This one strikes a stage of three members whenever an attempt ends.
CURSED = """
from stretto.cli.main import main
from stretto.core import attempts

sound = attempts.end
attempts.end = lambda stage, *a, **k: 1 / 0 if stage.members.total == 3 else sound(stage, *a, **k)
main()
"""


@pytest.fixture
def operator(relay, tmp_path, request):
    program = getattr(request, "param", ("-m", "stretto"))
    operator = OperatorProcess(relay.kubeconfig, tmp_path / "log", program)
    operator.start()
    yield operator
    operator.stop()
    print(operator.log.read_text())


def test_members_go_on_while_the_api_server_is_away_and_all_converges_after(user, kubectl, relay):
    user.pool(workers=2)
    user.stage("gate", count=1, name="doomed")
    user.stage("gate", count=10)
    user.running(1, "doomed")
    user.running(1)

    relay.cut()
    kubectl.run("delete", "stage", "doomed")
    user.open_gate()
    eventually(lambda: len(user.starts()) == 10, "all members to run")
    assert user.status()["members"]["succeeded"] == 0
    relay.mend()

    assert user.outputs(user.status("Complete")) == indexes(range(10))
    assert user.starts().total() == 11
    user.pods_go("doomed")
    user.stage(count=1, name="later")
    user.status("Complete", "later", timeout=20)


def test_a_ledger_write_whose_answer_was_lost_is_no_conflict(user, kubectl, relay, operator):
    user.pool(workers=1)
    user.stage("gate", count=1)
    user.running(1)

    def written_but_unanswered():
        (head,) = kubectl.list("ledgers")
        (answered,) = operator.samples("stretto_ledger_write_seconds_count")
        return head["metadata"]["generation"] > answered

    relay.losing_answers = True
    user.open_gate()
    eventually(written_but_unanswered, "a write to land")
    relay.cut()
    relay.mend()

    assert user.outputs(user.status("Complete")) == indexes([0])
    assert operator.samples("stretto_api_requests_total", method="PUT", code="409") == [1]
    assert "read again" not in operator.log.read_text()


@pytest.mark.parametrize("operator", [("-c", FAULTY)], indirect=True, ids=["faulty"])
def test_a_bug_in_planning_or_in_the_core_is_told_and_loses_nothing(user):
    user.pool(workers=1)
    user.stage(count=3)

    assert user.outputs(user.status("Complete")) == indexes(range(3))

    assert user.starts() == dict.fromkeys(range(3), 1)
    assert "ZeroDivisionError('plan')" in user.event("PlanningFailed")["message"]
    assert "ZeroDivisionError('end')" in user.event("InternalError")["message"]


@pytest.mark.long
@pytest.mark.parametrize("operator", [("-c", CURSED)], indirect=True, ids=["cursed"])
def test_a_stage_that_hits_a_bug_every_time_takes_nothing_from_the_others(user, kubectl):
    pool = user.pool(workers=2)
    user.stage("gate", count=2, maxRunning=1)
    user.stage(count=3, name="cursed", template={"command": ["touch", "out"]}, maxRunning=1)

    assert user.condition("Stalled", "cursed")["reason"] == "InternalError"
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(2))

    kubectl.run("delete", "stage", "cursed")
    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 0)
    user.stage(count=2, name="later", template={"command": ["sleep", "600"]})
    user.running(2, "later")
