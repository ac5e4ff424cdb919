"""Workflows as files, for the commands that read them."""

from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parents[3] / "examples"
EXAMPLE, POOLS = EXAMPLES / "workflow.yaml", EXAMPLES / "pools.yaml"
VERSION = "stretto.dev/v1alpha1"


def step(name, members=1, command="true", spec=None, **fields):
    members = {"count": members} if isinstance(members, int) else members
    template = {"image": "i", "command": ["sh", "-c", command]}
    usual = {"members": members, "template": template, "outputs": ["out*"]}
    return {"name": name, **fields, "spec": usual | (spec or {})}


def workflow(*steps, **spec):
    spec = {"store": {"volume": {"claimName": "c"}}, "steps": list(steps)} | spec
    metadata = {"name": "w", "namespace": "team"}
    return {"apiVersion": VERSION, "kind": "EnsembleWorkflow", "metadata": metadata, "spec": spec}


def world(**spec):
    return {"apiVersion": VERSION, "kind": "World", "spec": spec}


def written(*documents):
    Path("w.yaml").write_text(yaml.safe_dump_all(documents, sort_keys=False))
    return "w.yaml"
