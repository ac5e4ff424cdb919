import json
import re

from hypothesis import given
from hypothesis import strategies as st

from stretto.agent.settings import Settings
from stretto.controller.mounts import AUDIENCE
from stretto.controller.pods import Agent, label_value, pod_name
from tests.unit.controller.resources import pod_of, pool, stage

AGENT = Agent("stretto:1", "stretto.system:7400", lambda: "PEM")
LABEL_VALUE = r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?"
DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
names = st.from_regex(r"[a-z]([-.]?[a-z0-9]{1,24}){0,10}", fullmatch=True)


def settings_of(pod):
    env = pod["spec"]["containers"][0]["env"]
    return Settings.read({each["name"]: each.get("value", "node") for each in env})


def volume_at(pod, path):
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    (name,) = (mount["name"] for mount in mounts if mount["mountPath"] == str(path))
    return next(volume for volume in pod["spec"]["volumes"] if volume["name"] == name)


@given(names, names)
def test_any_names_give_a_valid_pod_name_and_valid_labels(stage_name, pool_name):
    pod = pod_of(stage(stage_name), pool(pool_name), f"{pool_name}-99999", None, AGENT)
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

    pod = pod_of(stage(), spot, "spot-0", None, AGENT)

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
    pod = pod_of(stored, pool(), "onprem-0", 30.0, AGENT)

    settings = settings_of(pod)

    assert (settings.host, settings.port, settings.first_grant) == ("stretto.system", 7400, 30)
    assert volume_at(pod, settings.store.mount)["persistentVolumeClaim"] == {"claimName": "results"}
    assert "emptyDir" in volume_at(pod, settings.work_dir)
    (source,) = volume_at(pod, settings.token_file.parent)["projected"]["sources"]
    assert source["serviceAccountToken"]["audience"] == AUDIENCE
    assert pod["spec"]["automountServiceAccountToken"] is False


def test_a_free_worker_without_a_store_has_no_grant_and_no_claim():
    pod = pod_of(stage(), pool(), "onprem-0", None, AGENT)
    assert (settings_of(pod).first_grant, settings_of(pod).store) == (None, None)
    assert "persistentVolumeClaim" not in json.dumps(pod)


def test_keys_and_inputs_are_mounted_where_the_agent_is_told():
    s3 = {"url": "s3://results/$(HOME)", "endpoint": "http://s3.example", "secretName": "keys"}
    inputs = [{"path": "grid"}, {"configMap": "deck"}, {"s3": s3 | {"secretName": "theirs"}}]
    pod = pod_of(stage(store={"s3": s3}, inputs=inputs), pool(), "onprem-0", None, AGENT)

    settings = settings_of(pod)

    assert settings.store.url == "s3://results/$$(HOME)"
    assert volume_at(pod, settings.store.keys)["secret"] == {"secretName": "keys"}
    assert settings.mounted.keys() == {1, 2}
    assert volume_at(pod, settings.mounted[1])["configMap"]["name"] == "deck"
    assert volume_at(pod, settings.mounted[2])["secret"]["secretName"] == "theirs"


def test_a_pod_asks_for_its_pools_devices_and_for_all_its_members_disk():
    template = {"image": "flow", "command": ["flow"], "cores": 1, "disk": "1Gi"}
    size = {"cpu": 4, "memory": "8Gi", "resources": {"nvidia.com/gpu": 2}}
    pod = pod_of(stage(template=template), pool(worker=size), "onprem-0", None, AGENT)
    resources = pod["spec"]["containers"][0]["resources"]
    assert resources["requests"]["ephemeral-storage"] == str(4 * 2**30)
    assert resources["requests"]["nvidia.com/gpu"] == resources["limits"]["nvidia.com/gpu"] == "2"


def test_the_members_command_and_env_are_not_in_the_pod():
    template = {"image": "flow:1", "command": ["private"], "env": {"KEY": "private"}}
    pod = pod_of(stage(template=template), pool(), "onprem-0", None, AGENT)
    assert "private" not in json.dumps(pod)
