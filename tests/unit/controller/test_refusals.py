import pytest
from pydantic import ValidationError

from stretto.api.status import EnsembleStageStatus
from stretto.controller import refusals
from tests.unit.controller.resources import stage


def marked(status, now, final=False):
    resource = {"metadata": {"generation": 3}, "status": status}
    return refusals.status(resource, "Cause", "Why.", now, final=final)


def holding(status):
    return {c.type for c in EnsembleStageStatus(**status).conditions if c.status == "True"}


def test_a_stalled_stage_keeps_its_status_and_is_not_written_again():
    stalled = marked({"phase": "Running", "cost": 1.5}, now=100)
    assert (stalled["phase"], stalled["cost"], holding(stalled)) == ("Running", 1.5, {"Stalled"})
    assert marked(stalled, now=200) == stalled


def test_a_final_refusal_fails_the_stage():
    failed = marked({}, now=100, final=True)
    assert (failed["phase"], holding(failed)) == ("Failed", {"Stalled", "Failed"})


def test_a_refused_spec_is_described_by_its_field():
    with pytest.raises(ValidationError) as caught:
        stage(deadline="soon")
    assert refusals.describe(caught.value).startswith("spec.deadline: must be a duration")
