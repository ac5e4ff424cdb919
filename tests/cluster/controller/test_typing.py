"""What people type, through kubectl and the API server."""

import subprocess
import sys

import pytest

from stretto.api.base import API_VERSION
from tests.cluster.controller.test_parameters import AWKWARD
from tests.cluster.kubectl import eventually
from tests.cluster.workflows.author import KIND, Author

pytestmark = pytest.mark.long

# As docs/ensembles.md has them.
BARE = {
    "007": "7",
    "010": "8",
    "1e-3": "0.001",
    "1.10": "1.1",
    "2.0": "2",
    "12345678901234567890": "1.2345678901234567e+19",
    "no": "false",
    "on": "true",
}
STAGE = """
apiVersion: {version}
kind: EnsembleStage
metadata: {{name: stage}}
spec:
  members: {{grid: {{v: [{values}]}}}}
  template:
    image: member
    command: [sh, -c, 'printf "%s|%s" "$1" "$STRETTO_PARAM_V" > out', sh, "{{{{ v }}}}"]
  outputs: [out]
  store: {{volume: {{claimName: results}}}}
  pools: [{pool}]
"""


def test_quoted_values_arrive_as_typed_and_bare_ones_as_the_docs_say(user, kubectl):
    values = ", ".join([*(f'"{each}"' for each in AWKWARD), *BARE])
    kubectl.apply(STAGE.format(version=API_VERSION, values=values, pool=user.pool(workers=1)))

    outputs = user.outputs(user.status("Complete"))

    assert outputs == dict(enumerate(f"{each}|{each}" for each in [*AWKWARD, *BARE.values()]))


def stretto(kubectl, *arguments):
    config = [f"--kubeconfig={kubectl.cluster.kubeconfig}", "-n", kubectl.namespace]
    command = [sys.executable, "-m", "stretto", *arguments, *config]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def events(kubectl, name):
    return kubectl.run("events", f"--for=ensemblestage/{name}")


def test_long_names_that_are_cut_at_a_dot_keep_their_events_and_logs(user, kubectl):
    user.pool()
    names = ["a." * 31 + "b", "a." * 126 + "b", "aa" + ".a" * 125 + "b"]
    for name in names:
        user.stage(f"echo {len(name)}{name[1]}", count=1, name=name)

    for name in names:
        user.status("Complete", name)
        eventually(lambda name=name: "MembersSucceeded" in events(kubectl, name), "its Event")
    assert stretto(kubectl, "logs", names[1], "0") == "253.\n"


def test_workflows_with_the_longest_names_keep_their_steps_apart(user, kubectl):
    author = Author(kubectl, user.scratch)
    author.pools = [user.pool()]
    names = ["a" * 252 + last for last in "xy"]
    steps = [author.step("s" * 29 + last) for last in "xy"]
    try:
        for name in names:
            author.workflow({"name": "l" * 30, "repeat": {"times": 2}, "steps": steps}, name=name)
        for name in names:
            author.status("Complete", name)
        assert set(author.starts().values()) == {2}
        eventually(lambda: len(kubectl.list("stages")) == 8, "a stage for each run")
    finally:
        kubectl.run("delete", KIND, "--all", "--wait=false")
