"""Each pool gets its own choice, for throughput or for speed, and later work starts from it."""

import pytest

from stretto.api.workflow import EnsembleWorkflow
from stretto.core.events import Choice
from stretto.core.pool import Pool
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec
from tests.unit.core import builders
from tests.unit.core.tuning.races import BEST, PAPER, members, race, said, stage, trials, usual

CLOUD = builders.pool("cloud", 20, cpu=4, price=1)


def test_each_pool_has_its_own_best():
    truths = [*PAPER, {"pool": "other", "options": {"ksp": "gmres"}, "factor": 0.6}]
    pools = [builders.pool(name, 1, cpu=4) for name in ("free", "other")]
    run = race(stage(600), truths, pools).to_the_end()
    assert usual(run, "free") == Choice(BEST, 1)
    assert usual(run, "other") == Choice((("ksp", "gmres"), ("pc", "bjacobi")), 1)


def test_the_last_members_take_the_cores_that_would_be_idle():
    resource = stage(41, None, (1, 2, 4))
    run = race(resource).to_the_end()
    assert usual(run).cores == 1
    assert members(run)[-1].choice.cores == 4


@pytest.mark.parametrize(("deadline", "cores"), [("10h", 1), ("1000s", 4)])
def test_more_cores_are_paid_for_only_if_the_deadline_needs_them(deadline, cores):
    resource = stage(16, None, (1, 4), deadline=deadline, benchmark={"fraction": 0.02})
    run = race(resource, pools=[CLOUD], work=1200).to_the_end()
    assert usual(run).cores == cores
    assert run.condition("DeadlineMet").status == "True"


def test_the_plan_counts_on_the_choice():
    tuned = race(stage(400, deadline="1h"), pools=[CLOUD], noise=0.03).to_the_end()
    assert tuned.condition("DeadlineMet").status == "True"
    assert tuned.status.cost < 1.2 * 400 * 100 / 4 / 3600


def test_no_worker_runs_more_cores_than_it_has():
    run = race(stage(203, cores=(1, 2, 4)), noise=0.2).to_the_end()
    attempts = run.trace.attempts
    for moment in (each.start + 1e-6 for each in attempts):
        assert sum(a.choice.cores for a in attempts if a.start < moment < a.end) <= 4


def after(first, resource, work=100.0, truths=PAPER):
    """The pool comes back from its status, as after a restart."""
    pool = first.simulation.reactor.pools["free"]
    again = pool.resource.model_copy(update={"status": pool.status()})
    assert Pool.restore(again).tunings
    return race(resource, truths, [again], work).to_the_end()


def test_a_later_stage_reuses_a_tuning_by_name():
    first = race(stage(name="first")).to_the_end()
    second = after(first, stage(20, name="second", tuning={"reuse": "first"}))
    assert (trials(second), usual(second)) == ([], Choice(BEST, 1))
    assert second.status.tuning[0].state == "Reused"
    assert "bjacobi" not in first.simulation.reactor.pools["free"].status().model_dump_json()

    stranger = after(first, stage(4, name="third", tuning={"reuse": "frist"}))
    assert trials(stranger)
    assert '"frist"' in said(stranger, "TuningNotFound")[0]


def test_a_reused_tuning_is_checked_again_when_runtimes_drift():
    first = race(stage(name="first")).to_the_end()
    second = after(first, stage(name="second", tuning={"reuse": "first"}), work=200.0)
    assert "take 2 times as long" in said(second, "TuningDrifted")[0]
    assert min(each.start for each in trials(second)) > 200
    assert second.status.tuning[0].state == "Settled"


def test_a_reused_choice_that_fails_is_raced_again():
    first, broken = (
        race(stage(name="first")).to_the_end(),
        {"options": {"pc": "bjacobi"}, "fails": True},
    )
    second = after(
        first, stage(20, name="second", tuning={"reuse": "first"}), truths=[*PAPER, broken]
    )
    assert second.status.phase == "Succeeded"
    assert usual(second).options == (("ksp", "cg"), ("pc", "none"))


@pytest.mark.parametrize(("work", "raced"), [([100] * 4, [0]), ([100, 100, 250, 250], [0, 2])])
def test_a_workflows_next_cycle_starts_from_the_last_choice(work, raced):

    step = {
        "name": "forecast",
        "spec": stage(40).spec.model_dump(exclude_unset=True, exclude_none=True),
    }
    steps = [{"name": "loop", "repeat": {"times": 4}, "steps": [step]}]
    spec = {"store": {"volume": {"claimName": "results"}}, "steps": steps}
    workflow = EnsembleWorkflow.model_validate({"metadata": {"name": "flow"}, "spec": spec})
    truth = {"loop.forecast": {"memberWork": [float(each) for each in work for _ in range(40)]}}
    simulation, seen = Simulation([builders.pool("free", 1, cpu=4)], {}), {}
    simulation.add(workflow, WorldSpec.model_validate({"steps": truth, "candidates": PAPER}))
    while simulation.step():
        for flow in simulation.reactor.workflows.values():
            seen |= {step.run.cycles[0]: step for step in flow.steps.values()}

    assert simulation.reactor.workflows["flow"].ending.succeeded
    assert [cycle for cycle, step in seen.items() if step.tuner.trials] == raced
    assert {step.tuner.aims["free"].choice for step in seen.values()} == {Choice(BEST, 1)}
