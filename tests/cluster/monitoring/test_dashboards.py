"""A real stage and workflow, with their mishaps, as Prometheus and the dashboards show them."""

import subprocess
import time
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitoring.generate import DIRECTORY
from stretto.api import units
from stretto.local.prometheus import OPERATOR_JOB
from tests.cluster.chart.helm import CHART
from tests.cluster.controller.user import User
from tests.cluster.kubectl import Kubectl, eventually
from tests.cluster.monitoring.grafana import Dashboard
from tests.debian import promtool
from tests.queries import values

NAME = "history.match-1"
MEMBERS = 10
# The third to start fails, and all after the fourth wait.
SCRIPT = """
n=$(wc -l < "$SCRATCH/starts")
[ $n -ne 3 ] || exit 3
[ $n -le 4 ] || gate
sleep 0.1
"""
FLOW = "loop.1"
# The first to start fails, and the second cycle waits.
FLOW_SCRIPT = """
echo >> "$SCRATCH/flow"
n=$(wc -l < "$SCRATCH/flow")
[ $n -ne 1 ] || exit 3
until [ $n -le 4 ] || [ -e "$SCRATCH/gate" ]; do sleep 0.05; done
sleep 0.1
"""


@pytest.fixture(scope="module")
def rule_files():
    return [CHART / "files" / "alerts.yaml"]


@pytest.fixture(scope="module")
def user(cluster, operator, tmp_path_factory):
    Kubectl(cluster).run("create", "namespace", "dashboards")
    user = User(Kubectl(cluster, "dashboards"), tmp_path_factory.mktemp("user"))
    user.kubectl.wait("serviceaccount", "default", bool)
    yield user
    user.kubectl.run("delete", "namespace", "dashboards", "--wait=false")
    user.kubectl.run("delete", "pools", *user.pools, "--wait=false")


def start_workflow(user, pool):
    def step(name, members, **more):
        command, env = ["sh", "-ec", FLOW_SCRIPT], {"SCRATCH": str(user.scratch)}
        template = {"image": "member", "command": command, "env": env}
        return {"name": name, "spec": {"members": {"count": members}, "template": template}, **more}

    steps = [step("forecast", 2), step("analysis", 1, after=["forecast"])]
    spec = {"steps": [{"name": "cycle", "repeat": {"times": 2}, "steps": steps}]}
    spec |= {"store": {"volume": {"claimName": "results"}}}
    spec |= {"pools": [pool], "deadline": "1h", "budget": 40}
    kind = {"apiVersion": "stretto.dev/v1alpha1", "kind": "EnsembleWorkflow"}
    user.kubectl.apply(kind | {"metadata": {"name": FLOW}, "spec": spec})


@pytest.fixture(scope="module")
def story(user, operator, prometheus, exporter):
    def scraped(query):
        return eventually(lambda: values(prometheus.url, query), f"Prometheus to have {query}")

    began = time.time()
    exporter.update(shown_price=3.6, shown_capacity=5, shown_speed=1, shown_startup=1)
    scraped("shown_price")
    signals = {name: f"shown_{name}" for name in ("price", "capacity", "startup")}
    cloud = user.pool("cloud", 1, price={"perWorkerHour": 3.6}, signals=signals)
    onprem = user.pool(workers=1, allocation={"coreHours": 9}, signals={"speed": "shown_speed"})
    user.stage(SCRIPT, MEMBERS, NAME, pools=[cloud], deadline="1h", budget=50)
    spot = user.pool("spot", 1, price={"perWorkerHour": 7.2})
    start_workflow(user, spot)

    eventually(lambda: user.starts().total() >= 5, "a member to wait at the gate", 120)
    scraped("stretto_stage_forecast_cost")
    user.kubectl.run("delete", "pod", user.pods(NAME)[0]["metadata"]["name"], "--wait=false")
    user.event("WorkerLost")
    user.edit(NAME, pools=[cloud, onprem])
    scraped(f'stretto_stage_workers_by_state{{pool="{onprem}", state="busy"}} == 1')
    scraped('stretto_workflow_step_runs_total{step="cycle.analysis"} == 1')
    scraped('stretto_workflow_step_members{step="cycle.forecast", state="running"} == 1')
    scraped("stretto_workflow_forecast_cost")

    before = tallies(operator)
    operator.stop()
    operator.start()
    eventually(lambda: all(each["failures_total"] for each in tallies(operator).values()), "counts")
    after = tallies(operator)
    scraped(f"stretto_leader and on (instance) process_start_time_seconds > {began}")
    user.open_gate()
    status = user.status("Complete", NAME, timeout=120)
    flow = user.kubectl.wait("ensembleworkflow", FLOW, "Complete", 120)["status"]
    scraped('stretto_stage_phase{phase="Succeeded"}')
    scraped('stretto_workflow_phase{phase="Succeeded"}')
    scraped("rate(stretto_attempts_total[15s])")

    chosen = {
        "stretto-stage": {"namespace": "dashboards", "stage": NAME},
        "stretto-workflow": {"namespace": "dashboards", "workflow": FLOW},
    }
    boards = {
        uid: Dashboard(uid, prometheus.url, began, job=OPERATOR_JOB, **chosen.get(uid, {}))
        for uid in (path.stem for path in DIRECTORY.iterdir())
    }
    pools = {"cloud": cloud, "onprem": onprem, "spot": spot}
    return SimpleNamespace(
        **pools, before=before, after=after, status=status, flow=flow, boards=boards
    )


def tallies(operator):
    names = ("failures_total", "preemptions_total")
    names += ("member_runtime_seconds_sum", "member_runtime_seconds_count")
    return {
        kind: {name: sum(operator.samples(f"stretto_{kind}_{name}")) for name in names}
        for kind in ("stage", "workflow")
    }


def lint(text):
    command = [promtool(), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return done.returncode, done.stderr.splitlines()


def test_promtool_finds_fault_with_nothing_but_the_one_deprecated_name(story, operator):
    assert lint(operator.get("/metrics?deprecated=false")) == (0, [])
    _, faults = lint(operator.get("/metrics"))
    assert [fault.split()[0] for fault in faults] == ["stretto_pool_core_hours_used"]


def test_no_label_tells_members_or_pods_apart(story, operator):
    families = text_string_to_metric_families(operator.get("/metrics"))
    labels = {label for family in families for each in family.samples for label in each.labels}
    names = {"namespace", "stage", "workflow", "step", "pool", "signal"}
    kinds = {"phase", "state", "condition", "reason", "outcome", "method", "code", "le"}
    assert labels == names | kinds


def test_a_restart_in_mid_run_loses_no_count(story):
    stage, flow = story.after["stage"], story.after["workflow"]
    assert story.after == story.before
    assert stage["failures_total"] == stage["preemptions_total"] == flow["failures_total"] == 1
    assert stage["member_runtime_seconds_count"] == flow["member_runtime_seconds_count"] == 3


def test_every_query_of_every_panel_and_variable_returns_data(story):
    offered = {"namespace": "dashboards", "stage": NAME, "workflow": FLOW}
    offered |= {"namespaces": "dashboards", "pools": story.cloud, "job": OPERATOR_JOB}
    for board in story.boards.values():
        assert board.blank() == []
        for variable in board.variables:
            assert offered[variable["name"]] in board.choices(variable)


def test_the_stages_totals_equal_its_status(story):
    shown, status = story.boards["stretto-stage"].shown, story.status
    pools = {use["name"]: use for use in status["pools"]}
    costs = {name: use["cost"] for name, use in pools.items()}

    assert status["cost"] > 0
    assert shown("Phase") == {"Succeeded": 1}
    assert shown("Members by state") | {"total": MEMBERS} == status["members"]
    assert shown("Members that succeeded") == {
        name: use["succeeded"] for name, use in pools.items()
    }
    assert shown("Workers by pool") == dict.fromkeys(pools, 0)
    assert shown("Spent") == {"Spent": status["cost"]}
    assert shown("Spend against budget") == costs | {"Expected": status["cost"], "Budget": 50}
    assert shown("Finish") == {"Finish": 1000 * units.timestamp(status["completionTime"])}
    assert shown("Deadline") == {"Deadline": 1000 * units.timestamp(status["deadline"])}
    assert shown("Chance of meeting it") == {"Chance of meeting it": 1}
    assert shown("Failures") == {f"ExitCode on {story.cloud}": 1}
    assert shown("Preemptions") == {story.cloud: 1, story.onprem: 0}
    assert shown("Decisions")["WorkerLost"] == 1


def test_the_workflows_totals_equal_its_status_and_its_steps_are_no_stages(story):
    shown, status = story.boards["stretto-workflow"].shown, story.flow
    costs = shown("Cost by step")

    assert status["cost"] > 0
    assert shown("Phase") == {"Succeeded": 1}
    assert shown("Spent") == {"Spent": status["cost"]}
    assert sum(costs.values()) == pytest.approx(status["cost"], abs=1e-5)
    assert {step["name"]: step["cost"] for step in status["steps"]}.items() <= costs.items()
    assert shown("Runs by step") == {"cycle.forecast": 2, "cycle.analysis": 2}
    assert shown("Members that succeeded") == {story.spot: 6}
    assert shown("Finish") == {"Finish": 1000 * units.timestamp(status["completionTime"])}
    assert shown("Failures") == {f"ExitCode on {story.spot}": 1}

    stages = story.boards["stretto-stage"]
    assert stages.choices(stages.variables[-1]) == {NAME}


def test_what_has_finished_is_all_there_after_another_restart(story, operator):
    def series():
        lines = operator.get("/metrics").splitlines()
        return sorted(line for line in lines if NAME in line or FLOW in line)

    # For a moment after it has ended, a workflow still has the series of one that runs.
    eventually(lambda: not any("workers_by_state" in line for line in series()), "the last write")
    before = series()
    counts = [each["member_runtime_seconds_count"] for each in tallies(operator).values()]
    assert counts == [MEMBERS, 6]
    operator.stop()
    operator.start()
    eventually(lambda: series() == before, "the same series")


def test_a_stage_that_never_reached_the_core_sets_off_the_alert(user, prometheus):
    user.stage(name="stuck", members={"table": {"configMap": "absent"}})
    alert = 'ALERTS{alertname="StrettoStageStalled", namespace="dashboards", stage="stuck"}'
    eventually(lambda: values(prometheus.url, alert), "the alert to be pending")


@pytest.mark.parametrize(("kind", "name"), [("stage", NAME), ("workflow", FLOW)])
def test_the_series_of_what_is_deleted_go(story, user, prometheus, kind, name):
    ours = f'{{{kind}="{name}"}}'
    eventually(lambda: values(prometheus.url, ours), "its series")
    user.kubectl.run("delete", f"ensemble{kind}", name)
    eventually(lambda: not values(prometheus.url, ours), "the series to go")
