"""Sees pods made, placed and removed, through a watch of its own."""

import contextlib
import time
from datetime import datetime

from tests.chaos.api import Away, Refused

_PATH = "/api/v1/pods"


class Pods:
    def __init__(self, api, record):
        self._api, self._record = api, record
        self._noted = set()
        self.present = {}
        record.start(self._run)

    def workers(self):
        return [pod for pod in self.present.copy().values() if _is_worker(pod)]

    def _run(self):
        while not self._record.over.wait(0.05):
            with contextlib.suppress(Away, Refused):
                self._follow()

    def _follow(self):
        listing = self._api.ask("GET", _PATH)
        listed = {pod["metadata"]["uid"]: pod for pod in listing["items"]}
        for uid in self.present.keys() - listed.keys():
            self._see(self.present[uid], gone=True)
        for pod in listed.values():
            self._see(pod)
        for event in self._api.watch(_PATH, listing["metadata"]["resourceVersion"]):
            if event["type"] == "ERROR":
                return
            self._see(event["object"], gone=event["type"] == "DELETED")

    def _see(self, pod, gone=False):
        metadata = pod["metadata"]
        uid = metadata["uid"]
        self.present[uid] = pod
        if gone:
            del self.present[uid]
        if not _is_worker(pod):
            return
        labels = metadata["labels"]
        self._once(
            "created",
            uid,
            at=_dated(metadata["creationTimestamp"]),
            name=metadata["name"],
            owner=labels["stretto.dev/stage"],
            pool=labels["stretto.dev/pool"],
        )
        for condition in pod["status"].get("conditions", []):
            if (condition["type"], condition["status"]) == ("PodScheduled", "True"):
                self._once("placed", uid, at=_dated(condition["lastTransitionTime"]))
        if gone or pod["status"].get("phase") in ("Succeeded", "Failed"):
            self._once("over", uid)
        if gone:
            self._once("gone", uid)

    def _once(self, kind, uid, **facts):
        if (kind, uid) not in self._noted:
            self._noted.add((kind, uid))
            self._record.note(kind, pod=short(uid), **facts)


def short(uid):
    """As much of a pod's UID as its directory on the node has."""
    return uid[:13]


def _is_worker(pod):
    return "stretto.dev/pool" in pod["metadata"].get("labels", {})


def _dated(stamp):
    """The latest that it can have happened. Stamps are cut to whole seconds."""
    return min(time.time(), datetime.fromisoformat(stamp).timestamp() + 1)
