"""Builds pods: a worker's, a placeholder, and the small ones through which a store is reached."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Final

from stretto.api import units
from stretto.api.base import API_VERSION, GROUP, POOL_LABEL, STAGE_LABEL
from stretto.api.ledger import STAGE_UID_LABEL
from stretto.api.pool import WorkerPool
from stretto.api.prewarm import Kind
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.template import Identity, PodTemplate
from stretto.api.workflow import WORKFLOW_LABEL, WORKFLOW_UID_LABEL, EnsembleWorkflow
from stretto.controller.mounts import BIN, Mounts
from stretto.core import admission
from stretto.core.prewarm.holds import Hold

WORKER_LABEL: Final = f"{GROUP}/worker"
SELECTOR: Final = f"{WORKER_LABEL},{STAGE_UID_LABEL}"
GANG_LABEL: Final = f"{GROUP}/gang"
READER_LABEL: Final = f"{GROUP}/reader"
PLACEHOLDER_LABEL: Final = f"{GROUP}/placeholder"
QUEUE_LABEL: Final = "kueue.x-k8s.io/queue-name"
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
    priority_class: str | None = None,
) -> dict[str, Any]:
    """The member's command and env are not in it: a kubelet would expand `$(NAME)` in them."""
    template = spec.template
    extras = template.pod_template or PodTemplate()
    metadata = owned_by(owner, pod_name(owner, worker))
    metadata["labels"][WORKER_LABEL] = label_value(worker)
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
    main: dict[str, Any] = {"image": template.image, "command": [f"{BIN}/agent"]}
    if extras.image_pull_policy:
        main["imagePullPolicy"] = extras.image_pull_policy
    pod = _on_pool(pool, _pod(metadata, extras, main, mounts), agent.image, installed)
    if template.disk is not None:
        # The worker keeps one copy of the inputs besides each member's.
        copies = admission.loosest(spec, pool.spec).slots + bool(spec.inputs)
        room = int(units.quantity(template.disk)) * copies
        pod["spec"]["containers"][0]["resources"]["requests"]["ephemeral-storage"] = str(room)
    if priority_class:
        pod["spec"]["priorityClassName"] = priority_class
    if extras.runtime_class_name:
        pod["spec"]["runtimeClassName"] = extras.runtime_class_name
    if grace:
        pod["spec"]["terminationGracePeriodSeconds"] = grace
    # Some autoscalers make no node for a pod that names nodes.
    if shunned and pool.spec.site == "OnPrem":
        pod["spec"]["affinity"] = _away_from(shunned)
    if gang is not None and (key := pool.spec.topology_key):
        pod["spec"].setdefault("affinity", {}).update(_beside_gang(pod["metadata"]["labels"], key))
    return pod


def placeholder_pod(
    pool: WorkerPool, hold: Hold, name: str, kind: Kind, agent_image: str
) -> dict[str, Any]:
    """It takes a worker's room and pulls its images, but has none of its secrets or volumes."""
    assert pool.spec.prewarm is not None
    reference = {"apiVersion": API_VERSION, "kind": pool.kind, "name": pool.metadata.name}
    metadata = {
        "name": name,
        "namespace": hold.namespace,
        "labels": {PLACEHOLDER_LABEL: "true"},
        "ownerReferences": [reference | {"uid": pool.metadata.uid, "controller": True}],
    }
    secrets = [{"name": secret} for secret in kind.pull_secrets]
    extras, mounts = PodTemplate.model_validate({"imagePullSecrets": secrets}), Mounts()
    installed = mounts.add_agent()
    main = {"image": kind.image, "command": [f"{BIN}/agent", "hold", str(hold.life)]}
    pod = _on_pool(pool, _pod(metadata, extras, main, mounts), agent_image, installed)
    pod["spec"] |= {
        "priorityClassName": pool.spec.prewarm.priority_class_name,
        "activeDeadlineSeconds": hold.life,
        "terminationGracePeriodSeconds": 0,
    }
    return pod


def _on_pool(
    pool: WorkerPool, pod: dict[str, Any], agent_image: str, installed: dict[str, Any]
) -> dict[str, Any]:
    """Gives a pod the pool's nodes and size, and the agent."""
    metadata, [main] = pod["metadata"], pod["spec"]["containers"]
    metadata["labels"][POOL_LABEL] = label_value(pool.metadata.name)
    if pool.spec.local_queue_name:
        metadata["labels"][QUEUE_LABEL] = pool.spec.local_queue_name
    metadata["annotations"] |= {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
        "kubectl.kubernetes.io/default-container": CONTAINER,
    }
    size = {"cpu": str(pool.spec.worker.cpu), "memory": str(pool.spec.worker.memory)}
    # A CPU limit would throttle ranks that wait for each other.
    limits = {"memory": size["memory"]}
    devices = {name: str(count) for name, count in pool.spec.worker.resources.items()}
    main |= {
        "name": CONTAINER,
        "resources": {"requests": size | devices, "limits": limits | devices},
    }
    installer = {
        "name": "install-agent",
        "image": agent_image,
        "command": ["stretto-agent", "install", BIN],
        "volumeMounts": [installed],
        "resources": {"requests": size, "limits": limits},
        "securityContext": _RESTRICTED | {"readOnlyRootFilesystem": True},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    pod["spec"] |= {
        "initContainers": [installer],
        "nodeSelector": pool.spec.node_selector,
        "tolerations": [toleration.manifest() for toleration in pool.spec.tolerations],
    }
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
