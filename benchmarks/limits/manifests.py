"""Manifests of any size in each of the ways that Stretto limits."""

from collections.abc import Sequence
from typing import Any

from stretto.api.base import API_VERSION

Object = dict[str, Any]


def _resource(kind: str, name: str, spec: Object) -> Object:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _spec(members: Object, command: Sequence[str] = ("true",), **more: Any) -> Object:
    return {"members": members, "template": {"image": "model", "command": list(command)}, **more}


def stage(members: Object, command: Sequence[str] = ("true",), **more: Any) -> Object:
    return _resource("EnsembleStage", "limit", _spec(members, command, **more))


def workflow(*steps: Object, **more: Any) -> Object:
    return _resource("EnsembleWorkflow", "limit", {"steps": list(steps), **more})


def step(name: str, members: int = 1, **more: Any) -> Object:
    return {"name": name, "spec": _spec({"count": members}), **more}


def pool(index: int, workers: int, price: float = 0) -> Object:
    spec = {
        "site": "Cloud" if price else "OnPrem",
        "worker": {"cpu": 1, "memory": "1Gi"},
        "maxWorkers": workers,
        "startupTime": "10s",
    }
    priced = {"price": {"perWorkerHour": price}} if price else {}
    return _resource("WorkerPool", f"pool-{index}", spec | priced)


def axes(*sizes: int) -> Object:
    return {f"p{axis}": list(range(size)) for axis, size in enumerate(sizes)}


def on_pools(count: int, members: int = 1, **more: Any) -> Object:
    return stage({"count": members}, pools=[f"pool-{index}" for index in range(count)], **more)


def tuned(*sizes: int, members: int = 1, **more: Any) -> Object:
    options = axes(*sizes)
    command = ["true", *(f"{{{{ {name} }}}}" for name in options)]
    return stage({"count": members}, command, tuning={"options": options}, **more)


def side_by_side(count: int, members: int = 1) -> list[Object]:
    return [step(f"s{index}", members) for index in range(count)]


def in_a_row(count: int, members: int = 1) -> list[Object]:
    later = (step(f"s{index}", members, after=[f"s{index - 1}"]) for index in range(1, count))
    return [step("s0", members), *later]


def nested(*times: int) -> Object:
    """A loop for each number, one inside the other, around one step."""
    inner = nested(*times[1:]) if times[1:] else step("step")
    return {"name": f"loop{len(times)}", "repeat": {"times": times[0]}, "steps": [inner]}


def summary(size: int) -> Object:
    """Its member writes a summary of so many bytes."""
    script = f"""printf '{{"x":"%0{size - 8}d"}}' 0 > "$STRETTO_SUMMARY" """
    return stage({"count": 1}, ["sh", "-c", script])
