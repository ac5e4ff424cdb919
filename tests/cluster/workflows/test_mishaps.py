"""Workflows when pools are short, members and workers are lost, and names come back."""

from tests.cluster.kubectl import eventually


def loop(times, *steps):
    return {"name": "cycle", "repeat": {"times": times}, "steps": list(steps)}


def test_steps_with_different_pods_take_turns_on_a_pool_of_one_beside_a_stage(user):
    user.pool(workers=1)
    first = user.step("first", count=2)
    second = user.step("second", count=2, template={"image": "other"}, afterEach="first")
    user.workflow(loop(2, first, second))
    user.stage(count=1, template={"command": ["touch", "out"]})

    user.status("Complete")
    user.kubectl.wait("stage", "stage", "Complete")
    assert user.starts().total() == len(user.starts()) == 8


def test_a_lost_member_is_left_out_and_a_lost_worker_loses_nothing(user, kubectl):
    user.cloud(workers=2)
    script = "test $STRETTO_MEMBER != 1; if [ $STRETTO_CYCLE = 1 ]; then gate; fi"
    work = user.step("work", script, count=3, spec={"quorum": 2, "retries": 0})
    inputs = {"inputs": [{"step": "work", "to": "all"}]}
    user.workflow(loop(3, work, user.step("sum", "ls all > out", spec=inputs)), budget=600)
    eventually(lambda: ("work", 1, 0) in user.starts(), "the second cycle")

    kubectl.run("delete", "pods", "--all", "--grace-period=1")
    user.open_gate()

    status = user.status("Complete")
    assert [user.output(status, f"cycle/{n}/sum") for n in range(3)] == [["0", "2"]] * 3
    assert [key for key in user.starts() if key[2] == 1] == [("work", 0, 1)]
    user.pods_go("flow")


def test_a_workflow_that_is_made_again_in_mid_run_takes_nothing_of_the_old(user, kubectl):
    user.pool()
    name = "n" * 60 + "." + "m" * 192
    steps = user.step("first"), user.step("second", "gate", after=["first"])
    user.workflow(*steps, name=name)
    eventually(lambda: ("second", 0, 0) in user.starts(), "the second step to start")
    old = user.status(lambda status: "storePath" in status, name)["storePath"]

    kubectl.run("delete", "ensembleworkflow", name)
    user.workflow(*steps, name=name)
    eventually(lambda: user.starts()["second", 0, 0] == 2, "the second step to start anew")
    user.open_gate()

    assert user.status("Complete", name)["storePath"] != old
    assert user.starts()["first", 0, 0] == 2
    eventually(lambda: not kubectl.list("pods"), "the workers to go")
