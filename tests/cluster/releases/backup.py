"""A namespace's resources and files as one document, and back again with the same UIDs."""

import json
import subprocess
from pathlib import Path

import psutil

from stretto.local.certificates import Certificates

# Owners first, or the garbage collector would take what they own.
PLURALS = ("workerpools", "ensembleworkflows", "ensemblestages", "ledgers")
_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def dump(kubectl, stores):
    objects = {plural: kubectl.list(f"{plural}.stretto.dev") for plural in PLURALS}
    for each in (each for listed in objects.values() for each in listed):
        del each["metadata"]["resourceVersion"]
        each["metadata"].get("annotations", {}).pop(_APPLIED, None)
        if s3 := each["spec"].get("store", {}).get("s3"):
            s3.update(url="s3://recorded", endpoint="http://recorded")
    files = {name: contents(store) for name, store in stores.items()}
    return {"namespace": kubectl.namespace, "objects": objects, "files": files}


def contents(store):
    return {path: b"".join(store.read(path)).decode() for path, _ in sorted(store.list(""))}


def restore(backup, kubectl, stores, bucket, endpoint):
    """Through etcd, since the API server gives whatever it creates a new UID."""
    for name, store in stores.items():
        for path, text in backup["files"][name].items():
            store.write(path, [text.encode()])
    put = [*_etcdctl(kubectl.cluster), "put"]
    for plural in PLURALS:
        for each in backup["objects"][plural]:
            if s3 := each["spec"].get("store", {}).get("s3"):
                s3.update(url=bucket, endpoint=endpoint)
            where = filter(None, (each["metadata"].get("namespace"), each["metadata"]["name"]))
            key = "/".join(["/registry/stretto.dev", plural, *where])
            subprocess.run([*put, key, json.dumps(each)], check=True, stdout=subprocess.DEVNULL)


def _etcdctl(cluster):
    supervisor = psutil.Process(int(cluster.lock.read_text()))
    etcd = next(each for each in supervisor.children(recursive=True) if _is_etcd(each))
    flags = dict(flag.partition("=")[::2] for flag in etcd.cmdline())
    keys = Certificates(cluster.state / "pki")
    return [
        Path(etcd.exe()).with_name("etcdctl"),
        f"--endpoints={flags['--listen-client-urls']}",
        *(f"--cacert={keys.authority}", f"--cert={keys.certificate}", f"--key={keys.key}"),
    ]


def _is_etcd(process):
    try:
        return process.name() == "etcd"
    except psutil.NoSuchProcess:
        return False
