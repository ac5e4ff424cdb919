"""Builds a worker's pod, and the small pods through which a store is reached."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Final

from stretto.api import units
from stretto.api.base import API_VERSION, GROUP, POOL_LABEL, STAGE_LABEL
from stretto.api.ledger import STAGE_UID_LABEL
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.template import Identity, PodTemplate
from stretto.api.workflow import WORKFLOW_LABEL, WORKFLOW_UID_LABEL, EnsembleWorkflow
from stretto.controller.mounts import BIN, Mounts
from stretto.core import admission

WORKER_LABEL: Final = f"{GROUP}/worker"
SELECTOR: Final = f"{WORKER_LABEL},{STAGE_UID_LABEL}"
GANG_LABEL: Final = f"{GROUP}/gang"
READER_LABEL: Final = f"{GROUP}/reader"
CONTAINER: Final = "worker"
STORE_CONTAINER: Final = "store"

_USER: Final = 65532
_LONGEST_NAME: Final = 63
_HASH: Final = 10
_STORE_RESOURCES: Final = {
    "requests": {"cpu": "100m", "memory": "128Mi"},
    "limits": {"memory": "512Mi"},
}
_RESTRICTED: Final = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}

Applied = EnsembleStage | EnsembleWorkflow


@dataclass(frozen=True)
class Agent:
    image: str
    operator: str
    """The host:port that it dials."""
    authority: Callable[[], str]
    """The certificate that it is to trust, which changes over time."""


def label_value(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else _hashed(name, name)


def pod_name(owner: Applied, worker: str) -> str:
    """Always the same for a worker, so that asking twice cannot make two pods."""
    pool, _, number = worker.rpartition("-")
    readable = f"{owner.metadata.name[:24]}-{pool[:18]}-{number}".replace(".", "-")
    return _hashed(readable, f"{owner.metadata.uid}/{worker}")


def _hashed(readable: str, unique: str) -> str:
    digest = hashlib.sha256(unique.encode()).hexdigest()[:_HASH]
    return f"{readable[: _LONGEST_NAME - _HASH - 1]}-{digest}"


def owned_by(owner: Applied, name: str) -> dict[str, Any]:
    """The metadata of an object that goes with the stage or workflow."""
    metadata = owner.metadata
    reference = {"apiVersion": API_VERSION, "kind": owner.kind, "name": metadata.name}
    labels = {STAGE_LABEL: label_value(metadata.name), STAGE_UID_LABEL: metadata.uid}
    if isinstance(owner, EnsembleWorkflow):
        labels |= {WORKFLOW_LABEL: labels[STAGE_LABEL], WORKFLOW_UID_LABEL: metadata.uid}
    return {
        "name": name,
        "namespace": metadata.namespace,
        "labels": labels,
        "ownerReferences": [reference | {"uid": metadata.uid, "controller": True}],
    }


def worker_pod(
    owner: Applied,
    spec: EnsembleStageSpec,
    pool: WorkerPool,
    worker: str,
    first_grant: float | None,
    agent: Agent,
    shunned: Collection[str] = (),
    gang: int | None = None,
) -> dict[str, Any]:
    """The member's command and env are not in it: a kubelet would expand `$(NAME)` in them."""
    template = spec.template
    extras = template.pod_template or PodTemplate()
    metadata = owned_by(owner, pod_name(owner, worker))
    metadata["labels"] |= {
        POOL_LABEL: label_value(pool.metadata.name),
        WORKER_LABEL: label_value(worker),
    }
    metadata["annotations"] = {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
        "kubectl.kubernetes.io/default-container": CONTAINER,
    }
    mounts = Mounts()
    installed = mounts.add_agent()
    mounts.add_dispatch(agent.operator, agent.authority())
    mounts.add_store(spec.store, write=True)
    mounts.add_inputs(spec.inputs)
    mounts.add_own(extras)
    mounts.add_secrets_list()
    if gang is not None:
        metadata["labels"][GANG_LABEL] = str(gang)
        mounts.add_address()
    if first_grant is not None:
        mounts.tell("FIRST_GRANT", f"{first_grant:g}")
    if grace := extras.termination_grace_period_seconds:
        mounts.tell("GRACE", str(grace))
    size = {"cpu": str(pool.spec.worker.cpu), "memory": str(pool.spec.worker.memory)}
    # A CPU limit would throttle ranks that wait for each other.
    requests, limits = dict(size), {"memory": size["memory"]}
    installer = {
        "name": "install-agent",
        "image": agent.image,
        "command": ["stretto-agent", "install", BIN],
        "volumeMounts": [installed],
        "resources": {"requests": requests, "limits": limits},
        "securityContext": _RESTRICTED | {"readOnlyRootFilesystem": True},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    devices = {name: str(count) for name, count in pool.spec.worker.resources.items()}
    if template.disk is not None:
        # The worker keeps one copy of the inputs besides each member's.
        copies = admission.loosest(spec, pool.spec).slots + bool(spec.inputs)
        room = int(units.quantity(template.disk)) * copies
        requests = requests | {"ephemeral-storage": str(room)}
    main = {
        "name": CONTAINER,
        "image": template.image,
        "command": [f"{BIN}/agent"],
        "resources": {"requests": requests | devices, "limits": limits | devices},
    }
    if extras.image_pull_policy:
        main["imagePullPolicy"] = extras.image_pull_policy
    pod = _pod(metadata, extras, main, mounts)
    pod["spec"] |= {
        "initContainers": [installer],
        "nodeSelector": pool.spec.node_selector,
        "tolerations": [toleration.manifest() for toleration in pool.spec.tolerations],
    }
    if extras.runtime_class_name:
        pod["spec"]["runtimeClassName"] = extras.runtime_class_name
    if grace:
        pod["spec"]["terminationGracePeriodSeconds"] = grace
    # Some autoscalers make no node for a pod that names nodes.
    if shunned and pool.spec.site == "OnPrem":
        pod["spec"]["affinity"] = _away_from(shunned)
    if gang is not None and (key := pool.spec.topology_key):
        pod["spec"].setdefault("affinity", {}).update(_beside_gang(metadata["labels"], key))
    return pod


def _beside_gang(labels: dict[str, str], key: str) -> dict[str, Any]:
    """The first pod may go anywhere, because it matches its own rule."""
    same = {name: labels[name] for name in (STAGE_UID_LABEL, POOL_LABEL, GANG_LABEL)}
    rule = {"labelSelector": {"matchLabels": same}, "topologyKey": key}
    return {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}}


def _away_from(nodes: Collection[str]) -> dict[str, Any]:
    rules = [{"key": "metadata.name", "operator": "NotIn", "values": [n]} for n in sorted(nodes)]
    required = {"nodeSelectorTerms": [{"matchFields": rules}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def store_pod(
    name: str, namespace: str, spec: EnsembleStageSpec, image: str, *, write: bool
) -> dict[str, Any]:
    """A pod that waits to serve the store's files by exec."""
    mounts = Mounts()
    mounts.add_store(spec.store, write=write)
    metadata = {"name": name, "namespace": namespace}
    return _beside_store(metadata, spec, image, ["serve", "--idle"], mounts)


def reader_pod(owner: Applied, step: str, spec: EnsembleStageSpec, agent: Agent) -> dict[str, Any]:
    """A pod that sends the operator a table from the store, and exits. A stage has no `step`."""
    mounts = Mounts()
    mounts.add_dispatch(agent.operator, agent.authority())
    mounts.add_store(spec.store, write=False)
    readable = f"{owner.metadata.name[:40]}-table".replace(".", "-")
    metadata = owned_by(owner, _hashed(readable, owner.metadata.uid + step))
    metadata["labels"][READER_LABEL] = "true"
    return _beside_store(metadata, spec, agent.image, ["send"], mounts)


def _beside_store(
    metadata: dict[str, Any], spec: EnsembleStageSpec, image: str, args: list[str], mounts: Mounts
) -> dict[str, Any]:
    """It is who the workers are, so that it may read and write what they may."""
    extras = spec.template.pod_template or PodTemplate()
    if spec.store and spec.store.s3 and not spec.store.s3.secret_name:
        # The pod's identity may come from any of these.
        mounts.add_own(extras)
    main = {
        "name": STORE_CONTAINER,
        "image": image,
        "command": ["stretto-agent", *args],
        "resources": _STORE_RESOURCES,
    }
    return _pod(metadata, extras, main, mounts)


def _pod(
    metadata: dict[str, Any], extras: PodTemplate, main: dict[str, Any], mounts: Mounts
) -> dict[str, Any]:
    metadata = metadata | {
        "labels": extras.labels | metadata.get("labels", {}),
        "annotations": extras.annotations | metadata.get("annotations", {}),
    }
    container = main | {
        "env": mounts.variables(),
        "envFrom": mounts.env_from,
        "volumeMounts": mounts.mounts,
        "securityContext": _RESTRICTED,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    spec = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [secret.manifest() for secret in extras.image_pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            # Otherwise every worker would begin by walking the whole store.
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        | (extras.security_context or Identity()).manifest(),
        "containers": [container],
        "volumes": mounts.volumes,
    }
    if extras.service_account_name:
        spec["serviceAccountName"] = extras.service_account_name
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
