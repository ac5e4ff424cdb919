from dataclasses import replace

import pytest

from stretto.api.status import MemberCounts, PoolUse
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowStatus, StepStatus
from stretto.cli import layout, steps, summary, timeline
from stretto.cli.page import stages
from stretto.client import runs
from stretto.core.journal import StepRecord, Trace, WorkerRecord
from stretto.errors import StrettoError

SPEC = {"members": {"count": 4}, "template": {"image": "x", "command": ["true"]}}
LOOP = [{"name": "forecast", "spec": SPEC}, {"name": "update", "after": ["forecast"], "spec": SPEC}]


def workflow(repeat=None, status=None):
    loop = {"name": "cycle", "repeat": repeat or {"times": 3}, "steps": LOOP}
    spec = {"steps": [{"name": "prior", "spec": SPEC}, loop]}
    return EnsembleWorkflow(metadata={"name": "flow"}, spec=spec, status=status)


def run(step, cycles, start, end, failed=0):
    return StepRecord(
        step, cycles, f"{step}-{cycles}", "", start, end, None, 4, 4 - failed, failed, 1
    )


def story(cycles):
    records = [run("prior", [], 0, 10)]
    for cycle in range(cycles):
        start = 10 + 30 * cycle
        records.append(run("cycle.forecast", [cycle], start, start + 20, failed=int(cycle == 1)))
        records.append(run("cycle.update", [cycle], start + 20, start + 30))
    workers = [
        WorkerRecord(f"spot-{i}", "spot", 1, r.start, r.start + 1, r.end, 1)
        for i, r in enumerate(records)
    ]
    return Trace(0, None, records[-1].end, workers, [], [], [], records)


def test_the_text_sums_each_step_over_its_runs_and_takes_the_pools_members_from_the_status():
    status = EnsembleWorkflowStatus(
        steps=[
            StepStatus(name="cycle.update", phase="Failed", stage="cycle.update-[2]"),
            StepStatus(name="last", phase="Pending"),
        ],
        pools=[PoolUse(name="spot", workers=0, succeeded=27, cost=7)],
    )
    rows = [" ".join(line.split()) for line in summary.text(story(3), workflow=status).split("\n")]
    assert "cycle.forecast succeeded 3 11 of 12 1m 20s 3.00" in rows
    assert "cycle.update failed 3 12 30s 10s 3.00" in rows
    assert "last pending" in rows
    assert "spot 7 27 7.00" in rows
    states = [each["state"] for each in summary.as_json(story(3), status)["steps"]]
    assert states == ["succeeded"] * 6 + ["failed"]


def test_ten_thousand_cycles_give_a_small_text_picture_and_page_that_lose_no_run():
    trace = story(10_000)
    assert len(summary.text(trace).splitlines()) < 12
    bars = layout.step_bars(trace, None, layout.window(trace), 400)["cycle.forecast"]
    assert [run.cycles[0] for bar in bars for run in bar.runs] == list(range(10_000))
    assert [bar.kind for bar in bars[:2]] == ["short", "succeeded"]
    top = timeline.figure(replace(trace, workers=[]), "flow").axes[0]
    assert 100 < sum(len(each.get_paths()) for each in top.collections) < 1000
    assert "stretto members" not in stages.page(workflow(), trace, [], None)
    page = stages.page(workflow(), trace, [], trace.finished)
    assert "stretto members workflow/flow --step cycle.forecast --cycle 1" in page
    assert len(page) < 500_000


@pytest.mark.parametrize(
    ("repeat", "forecasts", "updates"),
    [
        ({"times": 3}, 3, 3),
        ({"times": 3, "endAfter": "forecast"}, 3, 2),
        ({"until": "true"}, None, None),
    ],
)
def test_the_most_runs_of_a_step_follow_from_its_loops(repeat, forecasts, updates):
    most = steps.planned(workflow(repeat).spec)
    assert [most.get(name) for name in ("prior", "cycle.forecast", "cycle.update")] == [
        1,
        forecasts,
        updates,
    ]


def test_a_short_screen_shows_the_running_step_and_its_neighbours():
    counts = MemberCounts(total=4, waiting=1, running=2, succeeded=1, failed=0)
    phases = ["Succeeded"] * 50 + ["Running"] + ["Pending"] * 50
    listed = [StepStatus(name=f"s{i}", phase=p, members=counts) for i, p in enumerate(phases)]
    _, *rows = steps.live(EnsembleWorkflowStatus(steps=listed), {}, 3).splitlines()
    assert [row.split()[0] for row in rows] == ["s49", "s50", "s51", "and"]
    assert rows[1].endswith("1 of 4 done, 2 running")
    assert "done" not in rows[2]


def chosen(step, cycle, records=None):
    node = step and runs.leaf(runs.tree(workflow()), step)
    return list(map(runs.label, runs.choose(records or story(3).steps, node, cycle)))


def test_a_step_and_a_cycle_choose_among_the_runs():
    assert chosen("update", 0) == ["cycle.update (cycle 0)"]
    assert chosen("update", "last") == ["cycle.update (cycle 2)"]
    assert chosen(None, "1") == ["cycle.forecast (cycle 1)", "cycle.update (cycle 1)"]
    assert len(chosen("cycle.forecast", None)) == 3
    nested = [run("a", [outer, inner], 0, 1) for outer in (1, 2) for inner in (1, 10)]
    assert chosen(None, 2, nested) == ["a (cycle 2.1)", "a (cycle 2.10)"]
    assert chosen(None, "2.10", nested) == chosen(None, (2, 10), nested) == ["a (cycle 2.10)"]


@pytest.mark.parametrize(
    ("step", "cycle", "message"),
    [
        ("updte", None, 'Did you mean "update"'),
        ("cycle", None, "Choose from cycle.forecast, cycle.update"),
        ("update", 7, "Its cycles so far: 0 to 2"),
        ("update", "1.0", "is in one loop"),
        ("prior", 0, "is in no loop"),
        ("update", "-1", "Give a number from 0"),
    ],
)
def test_a_run_that_is_not_there_is_refused_with_what_there_is(step, cycle, message):
    with pytest.raises(StrettoError, match=message):
        chosen(step, cycle)
