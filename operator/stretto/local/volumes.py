"""A pod's volumes, as directories."""

import shutil
import tempfile
import time
from pathlib import Path

from stretto.api.units import timestamp
from stretto.local import references
from stretto.local.client import ApiError, Client, Object
from stretto.local.layout import Cluster
from stretto.local.references import Unresolved

Files = dict[str, tuple[bytes, int]]  # content and mode, by relative path
_PROJECTED = ("configMap", "secret", "downwardAPI", "projected")


class Volumes:
    def __init__(self, client: Client, cluster: Cluster, directory: Path) -> None:
        self.paths: dict[str, Path] = {}
        self._client = client
        self._cluster = cluster
        self._directory = directory
        self._written: dict[str, Files] = {}
        self._tokens: dict[tuple[str, int], tuple[bytes, float]] = {}

    async def refresh(self, pod: Object) -> None:
        """Make every volume, or bring it up to date. One that fails does not hold up the rest."""
        failures = []
        for volume in pod["spec"].get("volumes", []):
            try:
                self.paths[volume["name"]] = await self._refresh(pod, volume)
            except (Unresolved, ApiError, OSError) as error:
                failures.append(f'MountVolume.SetUp failed for volume "{volume["name"]}" : {error}')
        if failures:
            raise Unresolved("; ".join(failures))

    async def _refresh(self, pod: Object, volume: Object) -> Path:
        name: str = volume["name"]
        kind, source = next(item for item in volume.items() if item[0] != "name")
        directory = self._directory / name
        if kind == "hostPath":
            if source.get("type") == "DirectoryOrCreate":
                Path(source["path"]).mkdir(parents=True, exist_ok=True)
            return Path(source["path"])
        if kind == "persistentVolumeClaim":
            directory = self._cluster.volume(pod["metadata"]["namespace"], source["claimName"])
        elif kind not in ("emptyDir", "ephemeral", *_PROJECTED):
            raise Unresolved(f"the local cluster has no {kind} volumes")
        if name not in self.paths:
            directory.mkdir(parents=True, exist_ok=True)
        if kind in _PROJECTED:
            files: Files = {}
            for part in source.get("sources", []) if kind == "projected" else [{kind: source}]:
                files |= await self._files(pod, part, source.get("defaultMode", 0o644))
            if files != self._written.get(name):
                _swap_in(directory, files)
                self._written[name] = files
        return directory

    async def _files(self, pod: Object, part: Object, mode: int) -> Files:
        ((kind, source),) = part.items()
        if kind == "serviceAccountToken":
            return {source["path"]: (await self._token(pod, source), mode)}
        if kind == "downwardAPI":
            return {
                item["path"]: (references.downward(pod, item).encode(), item.get("mode", mode))
                for item in source.get("items", [])
            }
        if kind not in ("configMap", "secret"):
            raise Unresolved(f"the local cluster cannot project {kind}")
        data = await references.data(self._client, pod, kind.lower(), source)
        files: Files = {}
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            if item["key"] in data:
                files[item["path"]] = data[item["key"]], item.get("mode", mode)
            elif not source.get("optional"):
                raise Unresolved(f"{kind.lower()} references non-existent key: {item['key']}")
        return files

    async def _token(self, pod: Object, source: Object) -> bytes:
        audience, lifetime = key = source.get("audience", ""), source["expirationSeconds"]
        token, renew_at = self._tokens.get(key, (b"", 0.0))
        if time.time() >= renew_at:
            metadata, account = pod["metadata"], pod["spec"]["serviceAccountName"]
            request = {
                "audiences": [audience] if audience else [],
                "expirationSeconds": lifetime,
                "boundObjectRef": {"apiVersion": "v1", "kind": "Pod"}
                | {"name": metadata["name"], "uid": metadata["uid"]},
            }
            answer = await self._client.post(
                f"/api/v1/namespaces/{metadata['namespace']}/serviceaccounts/{account}/token",
                {"spec": request},
            )
            token = answer["status"]["token"].encode()
            expiry = timestamp(answer["status"]["expirationTimestamp"])
            self._tokens[key] = token, expiry - 0.2 * lifetime
        return token


def _swap_in(directory: Path, files: Files) -> None:
    """Replace all files at once, behind the same `..data` link that a kubelet uses."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=directory))
    for path, (content, mode) in files.items():
        (version / path).parent.mkdir(parents=True, exist_ok=True)
        (version / path).write_bytes(content)
        (version / path).chmod(mode)
    (directory / "..next").symlink_to(version.name)
    (directory / "..next").replace(directory / "..data")
    names = {Path(path).parts[0] for path in files}
    for name in names:
        if not (directory / name).is_symlink():
            (directory / name).symlink_to(f"..data/{name}")
    for entry in list(directory.iterdir()):
        if entry.name in (*names, "..data", version.name):
            continue
        if entry.is_symlink():
            entry.unlink()
        elif entry.name.startswith(".."):
            shutil.rmtree(entry)
