"""News of a pod that comes late, as after an outage, must not lengthen its worker's bill."""

import pytest

from stretto.api.units import rfc3339
from stretto.controller import dating
from tests.unit.core.script import rented

NOON = 1_800_000_000


def pod(finished=None, behind=0):
    """Made at noon, and placed 2 s later on a node whose clock may be behind."""
    placed = {"type": "PodScheduled", "lastTransitionTime": rfc3339(NOON + 2)}
    status = {"conditions": [placed], "startTime": rfc3339(NOON + 2 - behind)}
    if finished is not None:
        times = {"startedAt": NOON + 3, "finishedAt": NOON + finished}
        state = {"terminated": {key: rfc3339(at - behind) for key, at in times.items()}}
        status["containerStatuses"] = [{"name": "worker", "state": state}]
    metadata = {"creationTimestamp": rfc3339(NOON)}
    return {"metadata": metadata, "spec": {"nodeName": "node"}, "status": status}


def ended(pod, heard, hung_up=None, released=None):
    worker = rented(1).stage.workers["cloud-0"]
    worker.silent_since, worker.released = (at and NOON + at for at in (hung_up, released))
    return pytest.approx(dating.ended(pod, worker, NOON + heard) - NOON, abs=1e-3)


def test_a_pod_was_created_no_sooner_than_it_was_asked_for_or_than_it_says():
    assert dating.created(pod(), NOON + 0.75, NOON + 40) == NOON + 0.75
    assert dating.created(pod(), NOON - 9, NOON + 40) == NOON
    assert dating.created(pod(), None, NOON + 40) == NOON


def test_an_end_that_is_heard_of_late_is_the_containers_rounded_up():
    assert ended(pod(finished=20), heard=90) == 21
    assert ended(pod(finished=20), heard=20.5) == 20.5


def test_a_worker_that_ends_with_its_connection_is_dated_by_that():
    assert ended(pod(finished=20), heard=90, hung_up=20.25) == 20.3


def test_a_worker_that_was_cut_off_is_billed_for_as_long_as_it_ran_on():
    assert ended(pod(finished=20), heard=90, hung_up=10, released=9) == 21
    assert ended(pod(), heard=90, hung_up=10) == 90
    assert ended(pod(), heard=90, hung_up=10, released=70) == 90


def test_an_operator_that_was_frozen_does_not_take_its_waking_for_the_end():
    assert ended(pod(finished=20), heard=90, hung_up=89.9) == 21


def test_a_released_worker_whose_pod_has_vanished_ended_when_it_hung_up():
    assert ended(pod(), heard=90, hung_up=10.5, released=10) == 10.55


def test_a_node_whose_clock_is_behind_does_not_shorten_the_bill():
    assert ended(pod(finished=20, behind=5), heard=90) == 90
