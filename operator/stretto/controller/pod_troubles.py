"""What keeps a pod from starting, where only its Events say so."""

import contextlib
import re
from typing import Final
from urllib.parse import quote

from stretto.controller import pod_states
from stretto.controller.client import EVENTS, ApiError, Client, Object
from stretto.controller.pod_states import Block

GRACE: Final = 5.0
"""What is applied together with a stage may come this long after its first pod."""

_MISSING: Final = re.compile(r'(secret|configmap)s? "[^"]+" not found', re.IGNORECASE)
_MISSING_KEY: Final = re.compile(r"references non-existent (secret |config )?key")


def may_be_unmounted(pod: Object) -> bool:
    volumes = pod["spec"].get("volumes", [])
    parts = [*volumes, *(s for v in volumes for s in v.get("projected", {}).get("sources") or ())]
    referring = any({"secret", "configMap", "csi"} & part.keys() for part in parts)
    pending = pod.get("status", {}).get("phase", "Pending") == "Pending"
    return referring and pending and pod_states.placed_since(pod) is not None


async def unmounted(client: Client, pod: Object) -> Block | None:
    """A missing Secret, ConfigMap or key. The pod's status shows only ContainerCreating."""
    if not may_be_unmounted(pod):
        return None
    metadata = pod["metadata"]
    selector = quote(f"involvedObject.uid={metadata['uid']},reason=FailedMount")
    with contextlib.suppress(ApiError):
        listed = await client.find(f"{EVENTS.path(metadata['namespace'])}?fieldSelector={selector}")
        for event in listed["items"] if listed else []:
            message = event.get("message", "")
            if _MISSING_KEY.search(message):
                return Block("FailedMount", f"{message}. Add the key; the stage then goes on.")
            if found := _MISSING.search(message):
                reason = "MissingSecret" if found[1].lower() == "secret" else "MissingConfigMap"
                return Block(reason, f"{found[0]}. Create it; the stage then goes on.")
    return None
