import json
import re

from hypothesis import given
from hypothesis import strategies as st

from stretto.agent.settings import Settings
from stretto.controller.pods import AUDIENCE, Agent, label_value, pod_name, worker_pod
from tests.unit.controller.resources import pool, stage

AGENT = Agent("stretto:1", "stretto.system:7400")
LABEL_VALUE = r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?"
DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
names = st.from_regex(r"[a-z]([-.]?[a-z0-9]{1,24}){0,10}", fullmatch=True)


def settings_of(pod):
    env = pod["spec"]["containers"][0]["env"]
    return Settings.read({each["name"]: each["value"] for each in env})


def volume_at(pod, path):
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    (name,) = (mount["name"] for mount in mounts if mount["mountPath"] == str(path))
    return next(volume for volume in pod["spec"]["volumes"] if volume["name"] == name)


@given(names, names)
def test_any_names_give_a_valid_pod_name_and_valid_labels(stage_name, pool_name):
    pod = worker_pod(stage(stage_name), pool(pool_name), f"{pool_name}-99999", None, AGENT)
    assert re.fullmatch(DNS_LABEL, pod["metadata"]["name"])
    assert all(re.fullmatch(LABEL_VALUE, value) for value in pod["metadata"]["labels"].values())


def test_only_names_over_63_characters_are_cut_and_they_stay_distinct():
    assert label_value("a" * 63) == "a" * 63
    assert label_value("a" * 252 + "x") != label_value("a" * 252 + "y")


def test_a_pods_name_depends_on_the_stages_uid_and_the_whole_worker_name():
    long = "p" * 252
    assert pod_name(stage(), "onprem-0") == pod_name(stage(), "onprem-0")
    assert pod_name(stage(), "onprem-0") != pod_name(stage(uid="uid-2"), "onprem-0")
    assert pod_name(stage(), f"{long}x-0") != pod_name(stage(), f"{long}y-0")


def test_a_pod_has_its_pools_size_and_place_and_goes_with_its_stage():
    taint = {"key": "spot", "operator": "Exists"}
    spot = pool("spot", nodeSelector={"node-pool": "spot"}, tolerations=[taint])

    pod = worker_pod(stage(), spot, "spot-0", None, AGENT)

    assert pod["spec"]["nodeSelector"] == {"node-pool": "spot"}
    assert pod["spec"]["tolerations"] == [taint]
    assert pod["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "4", "memory": "8Gi"},
        "limits": {"memory": "8Gi"},
    }
    assert [owner["uid"] for owner in pod["metadata"]["ownerReferences"]] == ["uid-1"]
    assert pod["metadata"]["labels"]["stretto.dev/pool"] == "spot"


def test_the_agent_finds_everything_that_its_settings_name():
    stored = stage(store={"volume": {"claimName": "results"}})
    pod = worker_pod(stored, pool(), "onprem-0", 30.0, AGENT)

    settings = settings_of(pod)

    assert (settings.host, settings.port, settings.first_grant) == ("stretto.system", 7400, 30)
    assert volume_at(pod, settings.store_dir)["persistentVolumeClaim"] == {"claimName": "results"}
    assert "emptyDir" in volume_at(pod, settings.work_dir)
    (source,) = volume_at(pod, settings.token_file.parent)["projected"]["sources"]
    assert source["serviceAccountToken"]["audience"] == AUDIENCE
    assert pod["spec"]["automountServiceAccountToken"] is False


def test_a_free_worker_without_a_store_has_no_grant_and_no_claim():
    pod = worker_pod(stage(), pool(), "onprem-0", None, AGENT)
    assert (settings_of(pod).first_grant, settings_of(pod).store_dir) == (None, None)
    assert "persistentVolumeClaim" not in json.dumps(pod)


def test_the_members_command_and_env_are_not_in_the_pod():
    template = {"image": "flow:1", "command": ["private"], "env": {"KEY": "private"}}
    pod = worker_pod(stage(template=template), pool(), "onprem-0", None, AGENT)
    assert "private" not in json.dumps(pod)
