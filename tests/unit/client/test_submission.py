"""What submit works out without a cluster."""

import json

import pytest

from stretto.client import applying, submission, uploads
from stretto.errors import StrettoError
from tests.unit.cli.workflow_cases import step, workflow

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def stage(template=None, **spec):
    usual = {"members": {"count": 2}, "template": {"image": "i", "command": ["true"]}}
    usual["template"] |= template or {}
    return {
        "apiVersion": "stretto.dev/v1alpha1",
        "kind": "EnsembleStage",
        "metadata": {"name": "s", "namespace": "team"},
        "spec": usual | spec,
    }


def applied(manifest, now):
    now["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(manifest)}
    return now


def test_a_field_that_leaves_the_file_is_removed_and_one_patched_in_stays():
    before = applied(stage(deadline="1h"), stage({"memory": "8Gi"}, deadline="1h", budget=3))
    spec = applying.changes(stage(), before)["spec"]
    assert spec["deadline"] is None
    assert "budget" not in spec
    assert "memory" not in spec["template"]


@pytest.mark.parametrize(
    ("written", "patched"), [({}, None), ({"rerun": 1}, None), ({"rerun": 3}, 3)]
)
def test_rerun_is_never_counted_back(written, patched):
    spec = applying.changes(stage(**written), applied(stage(rerun=0), stage(rerun=2)))["spec"]
    assert spec.get("rerun", "untouched") == (patched or "untouched")


def test_leaving_out_what_defines_the_results_is_a_change_whoever_made_the_stage():
    spec = applying.changes(stage(), stage({"env": {"A": "1"}}, outputs=["out"]))["spec"]
    assert (spec["outputs"], spec["template"]["env"]) == (None, None)


def test_a_dicts_local_paths_start_at_the_directory_and_follow_the_content(tmp_path):
    (tmp_path / "cases.csv").write_text("k\n1\n")
    manifest = stage(
        members={"table": {"local": "cases.csv"}},
        inputs=[{"local": "cases.csv", "to": "all.csv"}],
        store={"volume": {"claimName": "c"}},
    )

    def spec():
        (loaded,) = submission.prepare(manifest, tmp_path).stages
        return uploads.foreseen(loaded, loaded.data, exactly=True)["spec"]

    first = spec()
    path = first["members"]["table"]["path"]
    assert path.startswith("team/_uploads/")
    assert first["inputs"] == [{"path": path, "to": "all.csv"}]
    assert spec() == first
    (tmp_path / "cases.csv").write_text("k\n2\n")
    assert spec()["members"]["table"]["path"] != path


def test_files_without_objects_are_refused(tmp_path):
    (tmp_path / "empty.yaml").write_text("# nothing\n")
    with pytest.raises(StrettoError, match="nothing to submit"):
        submission.prepare([tmp_path / "empty.yaml"])


def test_the_local_files_of_nested_steps_are_replaced_and_other_steps_outputs_are_not(tmp_path):
    (tmp_path / "cases.csv").write_text("k\n1\n")
    inputs = [{"step": "a"}, {"local": "cases.csv"}]
    inner = step("b", {"table": {"local": "cases.csv"}}, spec={"inputs": inputs})
    prepared = submission.prepare(workflow(step("a"), {"name": "g", "steps": [inner]}), tmp_path)
    (loaded,) = prepared.stages
    sent = uploads.foreseen(loaded, loaded.data, exactly=True)
    spec = sent["spec"]["steps"][1]["steps"][0]["spec"]
    path = spec["members"]["table"]["path"]
    assert path.startswith("team/_uploads/")
    assert (spec["inputs"], prepared.others) == ([{"step": "a"}, {"path": path}], [])


def test_a_workflow_that_cannot_run_is_not_submitted():
    with pytest.raises(StrettoError, match='There is no step "b"'):
        submission.prepare(workflow(step("a", after=["b"])))


def test_a_workflow_keeps_the_amendments_and_the_rerun_that_a_retry_gave_it():
    now = workflow(step("a"), deadline="1h", rerun=1, amendments={"a": {"retries": 5}})
    before = applied(workflow(step("a"), deadline="1h"), now)
    spec = applying.changes(workflow(step("a")), before)["spec"]
    assert spec == workflow(step("a"), deadline=None)["spec"]
