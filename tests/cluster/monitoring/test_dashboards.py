"""One real stage, with most of what can befall one, as Prometheus and the dashboards show it."""

import subprocess
import time
from types import SimpleNamespace

import pytest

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

    eventually(lambda: user.starts().total() >= 5, "a member to wait at the gate", 120)
    scraped("stretto_stage_forecast_cost")
    user.kubectl.run("delete", "pod", user.pods(NAME)[0]["metadata"]["name"], "--wait=false")
    user.event("WorkerLost")
    user.edit(NAME, pools=[cloud, onprem])
    scraped(f'stretto_stage_workers_by_state{{pool="{onprem}", state="busy"}} == 1')

    before = tallies(operator)
    operator.stop()
    operator.start()
    after = tallies(operator)
    scraped(f"stretto_leader and on (instance) process_start_time_seconds > {began}")
    user.open_gate()
    status = user.status("Complete", NAME, timeout=120)
    scraped('stretto_stage_phase{phase="Succeeded"}')
    scraped("rate(stretto_attempts_total[15s])")

    chosen = {"stretto-stage": {"namespace": "dashboards", "stage": NAME}}
    boards = {
        uid: Dashboard(uid, prometheus.url, began, job=OPERATOR_JOB, **chosen.get(uid, {}))
        for uid in (path.stem for path in DIRECTORY.iterdir())
    }
    return SimpleNamespace(
        cloud=cloud, onprem=onprem, before=before, after=after, status=status, boards=boards
    )


def tallies(operator):
    names = ("failures_total", "preemptions_total", "idle_paid_seconds_total")
    names += ("member_runtime_seconds_sum", "member_runtime_seconds_count")
    return {name: sum(operator.samples(f"stretto_stage_{name}", stage=NAME)) for name in names}


def lint(text):
    command = [promtool(), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    return done.returncode, done.stderr.splitlines()


def test_promtool_finds_fault_with_nothing_but_the_one_deprecated_name(story, operator):
    assert lint(operator.get("/metrics?deprecated=false")) == (0, [])
    _, faults = lint(operator.get("/metrics"))
    assert [fault.split()[0] for fault in faults] == ["stretto_pool_core_hours_used"]


def test_a_restart_in_mid_run_loses_no_count(story):
    assert story.after == story.before
    assert story.after["failures_total"] == story.after["preemptions_total"] == 1
    assert story.after["member_runtime_seconds_count"] == 3


def test_every_query_of_every_panel_and_variable_returns_data(story):
    offered = {"namespace": "dashboards", "stage": NAME, "pool": story.cloud, "job": OPERATOR_JOB}
    for board in story.boards.values():
        assert board.blank() == []
        for variable in board.variables:
            assert offered[variable["name"]] in board.choices(variable)


def test_the_dashboards_totals_equal_the_status(story):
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


def test_a_finished_stage_is_all_there_after_another_restart(story, operator):
    def series():
        return sorted(line for line in operator.get("/metrics").splitlines() if NAME in line)

    before = series()
    assert tallies(operator)["member_runtime_seconds_count"] == MEMBERS
    operator.stop()
    operator.start()
    eventually(lambda: series() == before, "the same series")


def test_a_stage_that_never_reached_the_core_sets_off_the_alert(user, prometheus):
    user.stage(name="stuck", members={"table": {"configMap": "absent"}})
    alert = 'ALERTS{alertname="StrettoStageStalled", namespace="dashboards", stage="stuck"}'
    eventually(lambda: values(prometheus.url, alert), "the alert to be pending")


def test_a_deleted_stages_series_go(story, user, prometheus):
    ours = f'{{stage="{NAME}"}}'
    eventually(lambda: values(prometheus.url, ours), "the stage's series")
    user.kubectl.run("delete", "stage", NAME)
    eventually(lambda: not values(prometheus.url, ours), "the series to go")
