import pytest

from stretto.controller.client import PODS
from stretto.controller.mirror import Mirror


def pod(version, uid="a"):
    return {"metadata": {"uid": uid, "resourceVersion": str(version)}}


@pytest.fixture
def mirror():
    return Mirror(PODS)


def test_an_older_or_repeated_version_changes_nothing_and_is_not_told(mirror):
    told = []
    mirror.subscribe(told.append)
    for version in (10, 9, 10, 11):
        mirror.seen(pod(version))
    assert told == [pod(10), pod(11)]
    assert mirror.objects == {"a": pod(11)}


def test_a_deleted_object_is_not_brought_back_by_a_late_answer_or_list(mirror):
    mirror.deleted(pod(7))
    mirror.listed([pod(6)], 6)
    mirror.seen(pod(5))
    assert not mirror.objects


def test_a_list_reveals_a_deletion_that_the_watch_missed(mirror):
    mirror.seen(pod(5))
    told = []
    mirror.subscribe(told.append)
    mirror.listed([], 8)
    assert (told, mirror.objects) == ([pod(5)], {})


def test_a_list_does_not_remove_what_was_created_after_it(mirror):
    mirror.seen(pod(9))
    mirror.listed([], 8)
    assert mirror.objects == {"a": pod(9)}


def test_the_time_of_each_write_is_kept_but_not_its_fields(mirror):
    written, write = pod(1), {"subresource": "status", "time": "2027-01-05T12:00:00Z"}
    written["metadata"]["managedFields"] = [write | {"fieldsV1": {"f:status": {}}}]
    mirror.seen(written)
    assert mirror.objects["a"]["metadata"]["managedFields"] == [write]
