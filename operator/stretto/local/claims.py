"""The stand-in for a storage provisioner: every claim is bound to a directory."""

import logging

from stretto.local.client import ApiError, Client, Object
from stretto.local.layout import Cluster
from stretto.local.mirror import Mirror, reconcile
from stretto.local.scaling import is_waiting

logger = logging.getLogger(__name__)
_POLICY = "local.stretto.dev/claims"
_VOLUMES = "/api/v1/persistentvolumes"


class Provisioner:
    def __init__(self, client: Client, cluster: Cluster, pods: Mirror, claims: Mirror) -> None:
        self._client = client
        self._cluster = cluster
        self._pods, self._claims = pods, claims
        self._provided: set[str] = set()

    async def run(self) -> None:
        await reconcile(self._step, self._pods, self._claims)

    async def _step(self) -> float | None:
        claims = dict(self._claims.by_uid)
        for uid in claims.keys() - self._provided:
            await self._provide(claims[uid])
            self._provided.add(uid)
        for uid in self._provided - claims.keys():
            # The directory stays: it may hold the only copy of somebody's results.
            if volume := await self._client.find(f"{_VOLUMES}/pvc-{uid}"):
                await self._client.delete(f"{_VOLUMES}/pvc-{uid}", volume["metadata"]["uid"])
            self._provided.remove(uid)

        missing = {
            (pod["metadata"]["namespace"], volume["persistentVolumeClaim"]["claimName"])
            for pod in self._pods.all()
            if is_waiting(pod)
            for volume in pod["spec"].get("volumes", [])
            if "persistentVolumeClaim" in volume
        } - {(c["metadata"]["namespace"], c["metadata"]["name"]) for c in claims.values()}
        for namespace, name in missing:
            try:
                await self._make_claim(namespace, name)
            except ApiError as error:
                logger.warning("Cannot make the claim %s/%s: %s", namespace, name, error)
        # No watch tells of a directory that appears.
        return 1 if missing else None

    async def _make_claim(self, namespace: str, name: str) -> None:
        owner = await self._client.get(f"/api/v1/namespaces/{namespace}")
        explicit = owner["metadata"].get("annotations", {}).get(_POLICY) == "explicit"
        if explicit and not self._cluster.volume(namespace, name).is_dir():
            return
        spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
        await self._client.create(
            f"/api/v1/namespaces/{namespace}/persistentvolumeclaims",
            {"metadata": {"name": name}, "spec": spec},
        )

    async def _provide(self, claim: Object) -> None:
        metadata, spec = claim["metadata"], claim["spec"]
        if spec.get("volumeName") not in (None, f"pvc-{metadata['uid']}"):
            return
        directory = self._cluster.volume(metadata["namespace"], metadata["name"])
        directory.mkdir(parents=True, exist_ok=True)
        volume = {
            "accessModes": spec["accessModes"],
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "storageClassName": spec.get("storageClassName", ""),
            "volumeMode": spec["volumeMode"],
            "hostPath": {"path": str(directory)},
            # The controller manager completes the binding.
            "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        }
        await self._client.create(
            _VOLUMES, {"metadata": {"name": f"pvc-{metadata['uid']}"}, "spec": volume}
        )
