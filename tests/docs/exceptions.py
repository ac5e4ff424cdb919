"""What the manual has that is not run, and why. Each entry must be in use."""

import re

_BUILDS = "It builds images: minutes, with a builder and a base image."
_ROOT = "It needs root, and changes the machine."

# By a pattern for the command's start. Its targets, modules and flags are still checked.
NOT_RUN = {
    r"make test( |$)": "It is what runs these tests.",
    r"make (images|base-image)\b": _BUILDS,
    r"docker (load|tag|push) ": "It needs Docker, and a registry to push to.",
    r"kind create |make e2e ": "It needs kind, and so a container runtime.",
    r"sudo apt-get install ": _ROOT,
    r"sudo (make (test-images|e2e-vm)|\S+ -m tests\.e2e\.vm)\b": f"{_ROOT} {_BUILDS}",
    r"make chaos ": "Minutes of faults, on a cluster of its own.",
    r"make fuzz\b": "It installs Atheris, and runs for minutes.",
    r"make test-simulation *(#|$)": "A quarter of an hour. Its shorter forms are run.",
    r"stretto demo history-match$": "Four minutes. tests/cluster/test_demo.py runs 4 members.",
    r"\S+ -m monitoring\.validate ": "It needs a schema that no package has.",
}

# Blocks that are neither commands nor manifests, by their page and their start.
ILLUSTRATIONS = {
    ("docs/architecture.md", "kubectl apply ─▶"): "a diagram",
    ("docs/assimilate.md", "Dropped member"): "a line of a log",
    ("docs/inputs.md", "PERMX"): "part of a deck",
    ("docs/members.md", "mpiexec -n <"): "the form of a command that the agent builds",
    ("docs/operator.md", '{"time"'): "a line of a log",
    ("docs/store.md", "<volume"): "a tree of files",
    ("docs/store.md", '{"member"'): "a file that the agent writes",
    ("docs/urgency.md", "WORKERS"): "part of the output of plan, after a long history",
}


def excuse(command):
    """Its key in NOT_RUN, or None."""
    return next((pattern for pattern in NOT_RUN if re.match(pattern, command.text)), None)


def illustration(block):
    """Its key in ILLUSTRATIONS, or None."""
    keys = (key for key in ILLUSTRATIONS if key[0] == block.page)
    return next((key for key in keys if block.text.lstrip().startswith(key[1])), None)
