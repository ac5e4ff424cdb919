"""Pods for the local cluster to run, and what became of them."""

import psutil

from tests.cluster.kubectl import eventually


def shell(script, name="main", **fields):
    command = ["sh", "-c", script.replace("$", "$$")]
    return {"name": name, "image": "ignored", "command": command} | fields


def pod(*containers, name="p", labels=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"restartPolicy": "Never", "containers": list(containers)} | spec,
    }


def config(kind, name, **data):
    field = "stringData" if kind == "Secret" else "data"
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data}


def ended(kubectl, name="p"):
    return kubectl.wait("pod", name, lambda p: p["status"]["phase"] in ("Succeeded", "Failed"))


def state(pod):
    return pod["status"]["containerStatuses"][0]["state"]


def printed_process(kubectl, name="p"):
    kubectl.wait("pod", name, "Ready")
    return psutil.Process(int(eventually(lambda: kubectl.run("logs", name))))
