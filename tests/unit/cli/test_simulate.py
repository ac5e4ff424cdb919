import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from stretto.api import units
from tests.unit.simulator import small

NEVER = {"startupSeconds": [1e12]}
DOWN = {"outage": [300, 1e12]}


def trace(stretto, **changes):
    run = stretto("simulate", "-f", "-", "-o", "json", stdin=small.text(**changes))
    assert run.code == 0, run.err
    return json.loads(run.out)


def test_the_trace_tells_of_every_member_and_every_worker(stretto):
    found = trace(stretto)
    won = [a for a in found["attempts"] if (a["kind"], a["outcome"]) == ("member", "succeeded")]
    assert sorted(a["member"] for a in won) == list(range(24))
    assert [a["end"] - a["start"] for a in won] == pytest.approx([100] * 24)
    assert max(a["end"] for a in won) == found["finished"] <= found["deadline"] == 600
    rented = [w["ended"] - w["requested"] for w in found["workers"] if w["pool"] == "cloud"]
    assert found["cost"] == pytest.approx(0.001 * sum(rented), abs=0.001 * len(rented))
    assert found["status"]["phase"] == "Succeeded"
    assert all(f["time"] <= f["finish"] <= f["bound"] for f in found["forecasts"])
    assert not list(Path().iterdir())


def test_a_run_is_the_same_every_time(stretto):
    assert trace(stretto) == trace(stretto)


def test_the_summary_comes_with_a_timeline(stretto):
    run = stretto("simulate", "-f", "-", stdin=small.text())
    assert run.code == 0
    assert "before the deadline of 10m" in run.out
    assert Path("small-timeline.png").read_bytes().startswith(b"\x89PNG")


def test_json_loads_neither_the_plotting_library_nor_the_clusters_client():
    command = [sys.executable, "-X", "importtime", "-m", "stretto", "simulate", "-f-", "-ojson"]
    run = subprocess.run(command, input=small.text(), capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert loaded & {"numpy", "matplotlib", "kubernetes"} == {"numpy"}


def test_a_manifest_pasted_from_a_cluster_starts_at_zero(stretto):
    pasted = {"creationTimestamp": "2024-05-01T10:00:00Z", "resourceVersion": "7"}
    assert trace(stretto, metadata=pasted) == trace(stretto)


def test_a_deadline_given_as_a_time_counts_from_now(stretto):
    began = time.time()
    found = trace(stretto, deadline=units.rfc3339(began + 3600))
    assert 3598 - (time.time() - began) <= found["deadline"] <= 3600


def test_a_deadline_in_the_past_is_warned_of_and_rents_nothing(stretto):
    text = small.text(deadline="2020-01-01T00:00:00Z")
    run = stretto("simulate", "-f", "-", "-o", "json", stdin=text)
    assert "The deadline passed" in run.err
    assert json.loads(run.out)["cost"] == 0
    assert "from the start" in run.out
    assert "1970-" not in run.out


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"pools": []}, "Stalled (NoUsablePool)"),
        ({"pools": [small.cloud()], "deadline": None}, "never spends unasked"),
        ({"pools": [small.pool("idle", 2)], "world": {"pools": {"idle": NEVER}}}, "not delivered"),
        ({"pools": [small.cloud()], "world": {"pools": {"cloud": NEVER}}}, "not delivered"),
        ({"pools": [small.cloud()], "budget": 0.5}, "BudgetExhausted: "),
        ({"pools": [small.pool("down", 2)], "world": {"pools": {"down": DOWN}}}, "not delivered"),
        ({"pools": [small.pool("grant", 2, allocation={"coreHours": 1})]}, "AllocationExhausted"),
        ({"deadline": "1m", "whenLate": "Fail"}, "Failed (DeadlineExceeded)"),
        ({"suspend": True}, "The stage is suspended, with 0 of 24"),
    ],
)
def test_a_stage_that_cannot_finish_says_why(stretto, changes, says):
    assert trace(stretto, **changes)["status"]["phase"] != "Succeeded"
    run = stretto("simulate", "-f", "-", stdin=small.text(**changes))
    assert (run.code, run.err) == (1, "")
    assert says in run.out.partition("\n\n")[0]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"world": {"memberWork": [1, 2]}}, "spec.memberWork: Give one entry for each of the "),
        ({"world": {"benchmarkError": []}}, "members: 24, not 0."),
        ({"world": {"pools": {"clod": {}}}}, 'named "clod". Did you mean "cloud"?'),
        ({"world": {"pools": {"cloud": {"sped": 2}}}}, 'Did you mean "speed"?'),
        ({"world": {"pools": {"cloud": {"outage": [9, 1]}}}}, "cannot end before it begins"),
        ({"template": {"image": "m", "command": ["m"], "cores": 8}}, "A member needs 8 cores"),
    ],
)
def test_parts_that_do_not_fit_are_refused(stretto, changes, says):
    run = stretto("simulate", "-f", "-", "-o", "json", stdin=small.text(**changes))
    assert (run.code, run.out) == (1, "")
    assert says in run.err


@pytest.mark.parametrize(
    ("keep", "says"),
    [((0, 2), "no World"), ((0, 3), "no EnsembleStage"), ((0, 2, 3, 3), "more than one World")],
)
def test_there_must_be_one_stage_and_one_world(stretto, keep, says):
    text = yaml.safe_dump_all(small.documents()[index] for index in keep)
    assert f"There is {says}" in stretto("simulate", "-f", "-", stdin=text).err
