"""What a pod mounts for its agent, and the variables that tell the agent where."""

import json
from collections.abc import Sequence
from typing import Any, Final

from stretto.api.base import GROUP
from stretto.api.files import Input, Store
from stretto.api.template import PodTemplate
from stretto.core.pod_rules import OWN_DIRECTORY, OWN_VARIABLES, OWN_VOLUMES

AUDIENCE: Final = f"{GROUP}/dispatch"
BIN: Final = f"{OWN_DIRECTORY}/bin"

_SHM: Final = "/dev/shm"
# A ConfigMap keeps no modes, and may hold a script.
_EXECUTABLE: Final = 0o755
_OPTIONAL: Final = (
    *("ADDRESS", "CA", "FIRST_GRANT", "SECRETS", "STORE_DIR", "STORE_URL"),
    *("STORE_ENDPOINT", "STORE_REGION", "STORE_KEYS_DIR"),
)

Object = dict[str, Any]


class Mounts:
    def __init__(self) -> None:
        self.volumes: list[Object] = []
        self.mounts: list[Object] = []
        self.env: list[Object] = []
        self.env_from: list[Object] = []

    def tell(self, name: str, value: str | None) -> None:
        if value is not None:
            # A kubelet expands $(NAME), and turns $$ into $.
            self.env.append({"name": OWN_VARIABLES + name, "value": value.replace("$", "$$")})

    def add_agent(self) -> Object:
        """Returns the mount through which the init container writes the agent."""
        self._add("bin", {"emptyDir": {}})
        writable = self.mounts[-1] | {"readOnly": False}
        # MPI ranks talk through it, and a container's own is only 64 MiB.
        self._add("shm", {"emptyDir": {"medium": "Memory"}}, write=True, path=_SHM)
        node = {"fieldRef": {"fieldPath": "spec.nodeName"}}
        self.env.append({"name": f"{OWN_VARIABLES}NODE", "valueFrom": node})
        return writable

    def add_dispatch(self, operator: str, authority: str) -> None:
        token = {"audience": AUDIENCE, "path": "token", "expirationSeconds": 3600}
        projected = {"projected": {"sources": [{"serviceAccountToken": token}]}}
        self.tell("OPERATOR", operator)
        self.tell("CA", authority)
        self.tell("TOKEN_FILE", f"{self._add('token', projected)}/token")
        self.tell("WORK_DIR", self._add("work", {"emptyDir": {}}, write=True))

    def add_address(self) -> None:
        """The agent then listens there for the other workers of its gang."""
        address = {"fieldRef": {"fieldPath": "status.podIP"}}
        self.env.append({"name": f"{OWN_VARIABLES}ADDRESS", "valueFrom": address})

    def add_store(self, store: Store | None, *, write: bool) -> None:
        if store and store.volume:
            claim = {"persistentVolumeClaim": {"claimName": store.volume.claim_name}}
            self.tell("STORE_DIR", self._add("store", claim, write=write))
        elif store and store.s3:
            self.tell("STORE_URL", store.s3.url)
            self.tell("STORE_ENDPOINT", store.s3.endpoint)
            self.tell("STORE_REGION", store.s3.region)
            if name := store.s3.secret_name:
                # As files, which the kubelet keeps up to date, and not as variables.
                self.tell(
                    "STORE_KEYS_DIR", self._add("store-keys", {"secret": {"secretName": name}})
                )

    def add_inputs(self, inputs: Sequence[Input]) -> None:
        for index, given in enumerate(inputs):
            if given.config_map:
                source = {"configMap": {"name": given.config_map, "defaultMode": _EXECUTABLE}}
            elif name := given.secret or (given.s3 and given.s3.secret_name):
                source = {"secret": {"secretName": name, "defaultMode": _EXECUTABLE}}
            else:
                continue
            self.tell(f"INPUT_{index}", self._add(f"input-{index}", source))

    def add_own(self, template: PodTemplate) -> None:
        """What the stage's author asks for."""
        if any(mount["mountPath"].rstrip("/") == _SHM for mount in template.volume_mounts):
            self.mounts = [mount for mount in self.mounts if mount["mountPath"] != _SHM]
        self.volumes += template.volumes
        self.mounts += template.volume_mounts
        self.env += template.env
        self.env_from += template.env_from

    def add_secrets_list(self) -> None:
        """Tell the agent what to mask. It comes last, and goes by what the pod has by then."""
        for index, source in enumerate(self.env_from):
            if name := _field(source, "secretRef", "name"):
                # Only so can the agent know the values: the operator may not read the Secret.
                self._add(f"env-{index}", {"secret": {"secretName": name, "optional": True}})
        secret = {v["name"] for v in self.volumes if "secret" in v} | {OWN_VOLUMES + "token"}
        named = {
            "paths": [mount["mountPath"] for mount in self.mounts if mount["name"] in secret],
            "variables": [v["name"] for v in self.env if _field(v, "valueFrom", "secretKeyRef")],
        }
        self.tell("SECRETS", json.dumps(named))

    def variables(self) -> list[Object]:
        """`env` wins over `envFrom`, which could otherwise set what the agent was not told."""
        unset = {OWN_VARIABLES + name for name in _OPTIONAL} - {each["name"] for each in self.env}
        return self.env + [{"name": name, "value": ""} for name in sorted(unset) if self.env_from]

    def _add(self, name: str, source: Object, *, write: bool = False, path: str = "") -> str:
        path = path or f"{OWN_DIRECTORY}/{name}"
        self.volumes.append({"name": OWN_VOLUMES + name} | source)
        self.mounts.append({"name": OWN_VOLUMES + name, "mountPath": path, "readOnly": not write})
        return path


def _field(given: Object, outer: str, inner: str) -> Any:
    """The API server has yet to check this part of a podTemplate."""
    part = given.get(outer)
    return part.get(inner) if isinstance(part, dict) else None
