"""Builds a worker's pod."""

import hashlib
from dataclasses import dataclass
from typing import Any, Final

from stretto.api.base import API_VERSION, GROUP, POOL_LABEL, STAGE_LABEL
from stretto.api.ledger import STAGE_UID_LABEL
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage

WORKER_LABEL: Final = f"{GROUP}/worker"
SELECTOR: Final = f"{WORKER_LABEL},{STAGE_UID_LABEL}"
AUDIENCE: Final = f"{GROUP}/dispatch"
CONTAINER: Final = "worker"

_USER: Final = 65532
_LONGEST_NAME: Final = 63
_HASH: Final = 10
_BIN, _WORK, _STORE, _TOKEN = (f"/stretto/{name}" for name in ("bin", "work", "store", "token"))
_RESTRICTED: Final = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


@dataclass(frozen=True)
class Agent:
    image: str
    operator: str
    """The host:port that it dials."""


def label_value(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else _hashed(name, name)


def pod_name(stage: EnsembleStage, worker: str) -> str:
    """Always the same for a worker, so that asking twice cannot make two pods."""
    pool, _, number = worker.rpartition("-")
    readable = f"{stage.metadata.name[:24]}-{pool[:18]}-{number}".replace(".", "-")
    return _hashed(readable, f"{stage.metadata.uid}/{worker}")


def _hashed(readable: str, unique: str) -> str:
    digest = hashlib.sha256(unique.encode()).hexdigest()[:_HASH]
    return f"{readable[: _LONGEST_NAME - _HASH - 1]}-{digest}"


def owned_by(stage: EnsembleStage, name: str) -> dict[str, Any]:
    """The metadata of an object that goes with the stage."""
    metadata = stage.metadata
    owner = {"apiVersion": API_VERSION, "kind": stage.kind, "name": metadata.name}
    return {
        "name": name,
        "namespace": metadata.namespace,
        "labels": {STAGE_LABEL: label_value(metadata.name), STAGE_UID_LABEL: metadata.uid},
        "ownerReferences": [owner | {"uid": metadata.uid, "controller": True}],
    }


def worker_pod(
    stage: EnsembleStage, pool: WorkerPool, worker: str, first_grant: float | None, agent: Agent
) -> dict[str, Any]:
    """The member's command and env are not in it: a kubelet would expand `$(NAME)` in them."""
    metadata = owned_by(stage, pod_name(stage, worker))
    metadata["labels"] |= {
        POOL_LABEL: label_value(pool.metadata.name),
        WORKER_LABEL: label_value(worker),
    }
    metadata["annotations"] = {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
        "kubectl.kubernetes.io/default-container": CONTAINER,
    }
    volumes = _volumes(stage)
    mounts = {path: {"name": volume["name"], "mountPath": path} for path, volume in volumes.items()}
    cpu, memory = str(pool.spec.worker.cpu), str(pool.spec.worker.memory)
    shared = {
        # A CPU limit would throttle ranks that wait for each other.
        "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    installer = {
        "name": "install-agent",
        "image": agent.image,
        "command": ["stretto-agent", "install", _BIN],
        "volumeMounts": [mounts[_BIN]],
        "securityContext": _RESTRICTED | {"readOnlyRootFilesystem": True},
    }
    main = {
        "name": CONTAINER,
        "image": stage.spec.template.image,
        "command": [f"{_BIN}/agent"],
        "env": _environment(stage, first_grant, agent),
        "volumeMounts": [
            mount | {"readOnly": path in (_BIN, _TOKEN)} for path, mount in mounts.items()
        ],
        "securityContext": _RESTRICTED,
    }
    spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": pool.spec.node_selector,
        "tolerations": [toleration.manifest() for toleration in pool.spec.tolerations],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            # Otherwise every worker would begin by walking the whole store.
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "initContainers": [installer | shared],
        "containers": [main | shared],
        "volumes": list(volumes.values()),
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _volumes(stage: EnsembleStage) -> dict[str, dict[str, Any]]:
    """By where they are mounted."""
    token = {"audience": AUDIENCE, "path": "token", "expirationSeconds": 3600}
    volumes: dict[str, dict[str, Any]] = {
        _BIN: {"name": "agent", "emptyDir": {}},
        _WORK: {"name": "work", "emptyDir": {}},
        _TOKEN: {"name": "token", "projected": {"sources": [{"serviceAccountToken": token}]}},
        # MPI ranks talk through it, and a container's own is only 64 MiB.
        "/dev/shm": {"name": "shm", "emptyDir": {"medium": "Memory"}},
    }
    if store := stage.spec.store:
        claim = {"claimName": store.volume.claim_name}
        volumes[_STORE] = {"name": "store", "persistentVolumeClaim": claim}
    return volumes


def _environment(
    stage: EnsembleStage, first_grant: float | None, agent: Agent
) -> list[dict[str, str]]:
    values = {"OPERATOR": agent.operator, "TOKEN_FILE": f"{_TOKEN}/token", "WORK_DIR": _WORK}
    if stage.spec.store:
        values["STORE_DIR"] = _STORE
    if first_grant is not None:
        values["FIRST_GRANT"] = f"{first_grant:g}"
    return [{"name": f"STRETTO_AGENT_{name}", "value": value} for name, value in values.items()]
