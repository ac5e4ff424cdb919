"""What earlier releases stored opens whole, and their runs go on. record.py makes the fixtures."""

import json
from pathlib import Path

import pytest

from stretto.client import Client
from stretto.core.ledger import FORMAT
from stretto.store.location import Bucket, Volume
from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.kubectl import Kubectl, eventually
from tests.cluster.releases import backup, messages, scene

RECORDED = {
    path.stem: json.loads(path.read_text())
    for path in sorted(Path(__file__).with_name("recorded").iterdir())
}
WITH_WORKFLOWS = [name for name, each in RECORDED.items() if each["objects"]["ensembleworkflows"]]


@pytest.fixture(scope="module")
def stores(cluster, s3_server, tmp_path_factory):
    """Each recording's, once all are restored and today's operator has started."""
    stores = {}
    for name, recorded in RECORDED.items():
        kubectl, bucket = Kubectl(cluster, name), s3_server.new_bucket()
        scene.prepare(kubectl, "after", s3_server.keys)
        (volume := cluster.volume(name, "results")).mkdir(parents=True)
        stores[name] = {
            "volume": Volume(volume).files(),
            "bucket": Bucket(bucket, s3_server.endpoint, keys=s3_server.keys).files(),
        }
        backup.restore(recorded, kubectl, stores[name], bucket, s3_server.endpoint)
    operator = OperatorProcess(cluster.kubeconfig, tmp_path_factory.mktemp("operator") / "log")
    operator.start()
    yield stores
    operator.stop()
    pools = (each["objects"]["workerpools"] for each in RECORDED.values())
    kubectl.run("delete", "namespace", *RECORDED, "--wait=false")
    kubectl.run("delete", "pools", *(pool["metadata"]["name"] for each in pools for pool in each))
    assert "Traceback" not in operator.log.read_text(), operator.log.read_text()


def status(release, name):
    stages = RECORDED[release]["objects"]["ensemblestages"]
    return next(each["status"] for each in stages if each["metadata"]["name"] == name)


def expected(files, directory, member):
    """A member that was published stays as it was. Any other goes on from its checkpoint."""
    saved = any(path.startswith(f"{directory}/checkpoints/{member}/") for path in files)
    return files.get(f"{directory}/members/{member}/out", f"after{' saved' * saved}\n")


def test_todays_format_is_recorded():
    assert f"format-{FORMAT}" in RECORDED, "Record it: make record-release"


@pytest.mark.parametrize("release", RECORDED)
def test_messages_have_only_gained_fields_that_may_be_left_out(release):
    today = messages.fields()
    for name, fields in RECORDED[release]["messages"].items():
        assert fields.items() <= today[name].items(), name
        assert not any(must for field, (_, must) in today[name].items() if field not in fields)


@pytest.mark.parametrize("name", scene.STORES)
@pytest.mark.parametrize("release", RECORDED)
def test_a_stage_goes_on_from_where_it_was(cluster, stores, release, name):
    before, files = status(release, name), RECORDED[release]["files"][name]
    stage = Client(cluster.kubeconfig, namespace=release).stage(name)

    after = stage.wait(120)

    assert (after.phase, after.store_path) == ("Succeeded", before["storePath"])
    assert after.cost > before["cost"] > 0
    assert [(row["fate"], row["square"], row["reason"]) for row in stage.results()] == [
        (fate, None, "ExitCode") if fate == "broken" else (fate, index**2, None)
        for index, fate in enumerate(scene.FATES)
    ]
    now, directory = backup.contents(stores[release][name]), before["storePath"]
    for member in (0, 1, 3, 4, 5):
        assert now[f"{directory}/members/{member}/out"] == expected(files, directory, member)
    assert [member.attempts for member in stage.members(members="0-2")] == [1, 1, 1]
    assert all(now[path] == text for path, text in files.items() if "/attempts/" in path)
    eventually(lambda: not Kubectl(cluster, release).list("pods", f"stretto.dev/stage={name}"))


@pytest.mark.parametrize("release", WITH_WORKFLOWS)
def test_a_workflow_goes_on_from_where_it_was(cluster, stores, release):
    after = Client(cluster.kubeconfig, namespace=release).workflow("flow").wait(120)

    assert after.phase == "Succeeded"
    now, files = backup.contents(stores[release]["volume"]), RECORDED[release]["files"]["volume"]
    for cycle in range(scene.CYCLES):
        for step, member in (("spread", 0), ("spread", 1), ("gather", 0)):
            directory = f"{after.store_path}/cycle/{cycle}/{step}"
            assert now[f"{directory}/members/{member}/out"] == expected(files, directory, member)


@pytest.mark.usefixtures("stores")
@pytest.mark.parametrize("release", RECORDED)
def test_a_finished_stage_is_read_and_left_as_it_is(cluster, release):
    stage = Client(cluster.kubeconfig, namespace=release).stage("finished")

    assert [row["square"] for row in stage.results()] == [0, 1]
    assert Kubectl(cluster, release).get("stage", "finished")["status"] == status(
        release, "finished"
    )
