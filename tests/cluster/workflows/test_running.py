"""Workflows on a real cluster: what flows between steps, and what is left in the API server."""

from tests.cluster.chart.health import health
from tests.cluster.kubectl import eventually


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_a_loop_feeds_each_cycle_from_the_last_on_the_same_workers(user, kubectl):
    user.pool()
    kubectl.apply(config_map("gain", gain="1"), config_map("unit", unit="m"))
    state = {"step": "analysis", "cycle": "Previous", "firstCycle": "prior", "to": "state"}
    forecast = user.step(
        "forecast",
        "echo $(( $(cat state/out) + $(cat gain) )) > out",
        count=3,
        spec={"inputs": [state, {"configMap": "gain"}]},
    )
    extract = user.step(
        "extract",
        "cp own/out out",
        count=3,
        spec={"inputs": [{"step": "forecast", "to": "own"}]},
        afterEach="forecast",
    )
    analysis = user.step(
        "analysis",
        "sum=$(( $(cat all/*/out | paste -sd+) )); echo $sum > out\n"
        'echo "{\\"sum\\": $sum}" > "$STRETTO_SUMMARY"',
        spec={"inputs": [{"step": "extract", "members": "All", "to": "all"}]},
        after=["extract"],
    )
    loop = {"times": 9, "until": "analysis.summary.sum > 100"}
    report = {"inputs": [{"configMap": "unit"}, {"step": "cycle.analysis", "to": "last"}]}
    user.workflow(
        user.step("prior", "echo 0 > out"),
        {
            "name": "cycle",
            "after": ["prior"],
            "repeat": loop,
            "steps": [forecast, extract, analysis],
        },
        user.step("report", "cat last/out unit > out", spec=report, after=["cycle"]),
        user.step("alarm", after=["cycle"], when="cycle.analysis.summary.sum < 0"),
        keepCycles=1,
    )

    status = user.status("Complete")

    assert [user.output(status, f"cycle/{n}/analysis") for n in range(4)] == [
        ["3"], ["12"], ["39"], ["120"],
    ]  # fmt: skip
    assert user.output(status, "report") == ["120", "m"]
    assert set(user.starts().values()) == {1}
    assert user.starts().total() == 2 + 4 * 7
    steps = {step["name"]: step for step in status["steps"]}
    assert (steps["alarm"]["phase"], steps["cycle.forecast"]["runs"]) == ("Skipped", 4)
    scheduled = {
        e["involvedObject"]["uid"] for e in kubectl.list("events") if e["reason"] == "Scheduled"
    }
    assert len(scheduled) <= 3

    # Of fourteen runs, only each step's last is still an object.
    stages = {stage["metadata"]["name"]: stage["status"] for stage in kubectl.list("stages")}
    assert stages.keys() == {step["stage"] for step in steps.values() if "stage" in step}
    assert {each["phase"] for each in stages.values()} == {"Succeeded"}
    assert len(kubectl.list("ledgers", "stretto.dev/step-head")) == 5
    user.pods_go("flow")

    kubectl.run("delete", "ensembleworkflow", "flow")
    eventually(lambda: not kubectl.list("stages") + kubectl.list("ledgers"), "its objects to go")


def test_a_step_takes_its_members_from_a_table_that_another_wrote(user):
    user.pool()
    grow = user.step("grow", "{ echo k; seq 10 $((11 + STRETTO_CYCLE)); } > out")
    table = {"members": {"table": {"step": "grow", "path": "out"}}}
    run = user.step("run", "echo $STRETTO_PARAM_K > out", spec=table)
    user.workflow({"name": "cycle", "repeat": {"times": 2}, "steps": [grow, run]})

    status = user.status("Complete")

    assert sorted(key[1:] for key in user.starts() if key[0] == "run") == [
        (0, 0), (0, 1), (1, 0), (1, 1), (1, 2),
    ]  # fmt: skip
    assert user.output(status, "cycle/1/run", member=2) == ["12"]


def test_a_rerun_goes_on_from_the_step_that_failed_within_one_budget(user, kubectl):
    user.cloud(workers=2)
    fragile = user.step(
        "fragile",
        'test $STRETTO_MEMBER = 0 -o -e "$SCRATCH/gate"',
        count=2,
        spec={"retries": 0},
        after=["first"],
    )
    user.workflow(user.step("first"), fragile, user.step("last", after=["fragile"]), budget=600)

    assert user.condition("Failed")["message"].startswith("fragile: ")
    assert health(kubectl.get("ensembleworkflow", "flow"))[0] == "Degraded"
    before = user.status()["cost"]
    user.open_gate()
    user.edit(rerun=1)

    assert 0 < before < user.status("Complete")["cost"] <= 600
    once = {("first", 0, 0): 1, ("fragile", 0, 0): 1, ("last", 0, 0): 1}
    assert user.starts() == once | {("fragile", 0, 1): 2}


def test_a_suspended_workflow_has_no_workers_and_goes_on_when_resumed(user, kubectl):
    user.pool()
    user.workflow(user.step("first"), user.step("second", "gate", after=["first"]))
    eventually(lambda: ("second", 0, 0) in user.starts(), "the second step to start")

    user.edit(suspend=True)
    status = user.status(lambda status: (status["phase"], status["workers"]) == ("Suspended", 0))
    assert kubectl.get("stage", status["steps"][1]["stage"])["status"]["phase"] == "Suspended"
    user.open_gate()
    user.edit(suspend=False, ttlAfterFinished="0s")

    kubectl.wait_gone("ensembleworkflow", "flow")
    assert user.starts() == {("first", 0, 0): 1, ("second", 0, 0): 2}


def test_bad_steps_are_refused_before_any_pod_exists(user, kubectl):
    user.pool()
    user.workflow(user.step("a", after=["b"]), user.step("b", after=["a"]), name="circle")
    user.workflow(user.step("a"), user.step("b", when="a.summary.x <"), name="cel")
    user.workflow(user.step("a", count=2), user.step("b", count=3, afterEach="a"), name="sizes")

    causes = {
        "circle": "spec.steps.0: a waits for b waits for a",
        "cel": "spec.steps.1.when: This is not valid CEL",
        "sizes": "spec.steps.1.afterEach: afterEach pairs members off",
    }
    for name, cause in causes.items():
        refusal = user.condition("Failed", name)
        assert refusal["reason"] == "InvalidSteps"
        assert refusal["message"].startswith(cause)
    assert kubectl.list("pods") + kubectl.list("stages") == []


def test_an_operator_that_is_killed_again_and_again_repeats_no_step(user, operator):
    user.pool()
    count = user.step(
        "count", 'echo "{\\"n\\": $STRETTO_CYCLE}" > "$STRETTO_SUMMARY"', after=["work"]
    )
    steps = [user.step("work", count=2), count]
    loop = {"name": "cycle", "repeat": {"until": "count.summary.n == 7"}, "steps": steps}
    user.workflow(loop, keepCycles=1)

    for started in (2, 9, 13):
        eventually(lambda started=started: len(user.starts()) >= started, "members to start")
        operator.kill()
        operator.start()

    status = user.status("Complete")
    assert [step["runs"] for step in status["steps"]] == [8, 8]
    assert len(user.starts()) == 8 * 3
    assert set(user.starts().values()) == {1}
    user.pods_go("flow")
