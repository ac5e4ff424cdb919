"""A sample of the schedules in tests/simulation; and that they notice a core that is broken."""

import dataclasses
from collections import Counter

import pytest

from stretto.core import attempts, dispatching, grants, instructions, publishing, recovery
from stretto.core.events import Failure
from stretto.core.ledger import Stored
from stretto.core.stage import Stage
from tests.simulation import campaign
from tests.simulation.scenario import FAULTS, Scenario
from tests.simulation.world import World


def test_the_promises_hold_through_every_kind_of_fault():
    violations, counts = campaign.play_all(range(400))
    assert not violations, violations[0]
    assert not [fault for fault in FAULTS if not counts[fault]]


@pytest.mark.parametrize(
    ("traits", "count"),
    [
        (("large",), 40),
        (("workflow",), 30),
        (("workflow", "large"), 5),
        (("wild-prices",), 40),
        (("wild-prices", "workflow"), 10),
        (("tuned",), 40),
        (("spanning",), 40),
        (("skipping",), 30),
        (("tuned", "spanning", "skipping"), 20),
        (("real-plans",), 10),
        (("real-plans", "workflow"), 2),
    ],
    ids=str,
)
def test_the_promises_hold_in_the_rarer_schedules(traits, count):
    violations, _ = campaign.play_all(range(1000, 1000 + count), traits)
    assert not violations, violations[0]


def test_a_schedule_comes_from_its_seed_alone(capsys):
    traces = []
    for seed in (1, 1, 2):
        World(Scenario(seed, ["large"]), tracing=True).play()
        traces.append(capsys.readouterr().out)
    assert traces[0] == traces[1] != traces[2]


def publish_before_the_ledger_has_it(patch):
    @dataclasses.dataclass(frozen=True)
    class Hasty(instructions.Instruction):
        worker: str
        attempt: tuple
        author: str
        can_wait: bool

    patch(publishing, "Publish", Hasty)
    patch(instructions, "Publish", Hasty)


def publish_every_success(patch):
    def publish(stage, worker, attempt):
        return instructions.Publish(stage, worker, attempt, worker)

    patch(attempts, "Acknowledge", publish)


def take_a_refusal_for_a_publication(patch):
    original = publishing.PublishEnded.__init__
    patch(publishing.PublishEnded, "__init__", lambda self, *given: original(self, *given[:4]))


def ignore_the_grant(patch):
    patch(grants, "GrantTime", lambda stage, worker, _: instructions.GrantTime(stage, worker, None))


def forget_a_worker_at_recovery(patch):
    original = Stored.workers
    patch(Stored, "workers", lambda self: original(self)[1:])


def charge_a_retry_for_a_loss(patch):
    def end(stage, worker, attempt, now, outcome, failure=None, *rest, **more):
        failure = Failure("ExitCode") if outcome == "lost" else failure
        original(stage, worker, attempt, now, outcome, failure, *rest, **more)

    original = attempts.end
    patch(attempts, "end", end)


def ignore_max_running(patch):
    patch(dispatching, "_may_start", lambda stage, worker: stage.active)


def finish_before_the_workers_are_gone(patch):
    patch(Stage, "done", property(lambda stage: stage.ending is not None))


def start_over_after_the_end(patch):
    def restore(stage, stored, *rest):
        if not stored.head["ending"] or stored.head["workers"]:
            original(stage, stored, *rest)

    original = recovery.restore
    patch(recovery, "restore", restore)


def lose_track_of_a_publication(patch):
    patch(publishing, "orphan_publications", lambda stage, worker: worker.publishing.clear())


@pytest.mark.parametrize(
    ("damage", "promise"),
    [
        (publish_before_the_ledger_has_it, "no published member runs again"),
        pytest.param(publish_every_success, "published once", marks=pytest.mark.long),
        (take_a_refusal_for_a_publication, "published, or its failure explained"),
        (ignore_the_grant, "within the budget"),
        (forget_a_worker_at_recovery, "the cost is right"),
        (charge_a_retry_for_a_loss, "a loss costs no retry"),
        (ignore_max_running, "within maxRunning"),
        (finish_before_the_workers_are_gone, "no worker is left"),
        (start_over_after_the_end, "finished for good"),
        (lose_track_of_a_publication, "it ends"),
    ],
)
def test_a_core_that_is_broken_is_found_out(monkeypatch, damage, promise):
    damage(monkeypatch.setattr)
    found = (campaign.play(seed, Counter()) for seed in range(3000))
    violation = next(each for each in found if each and each.promise == promise)
    assert f"--seed {violation.seed}" in str(violation)
    monkeypatch.undo()
    assert campaign.play(violation.seed, Counter()) is None
