"""Driving a cluster as a user does: through kubectl."""

import json
import subprocess
import time
from dataclasses import dataclass, replace

from stretto.local.cluster import Cluster


class KubectlError(Exception):
    pass


def eventually(probe, what="the condition", timeout=60):
    """Return the first true value of `probe()`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s in vain for {what}.")
        time.sleep(0.1)
    return value


def condition(resource, kind):
    """The resource's condition of this type, or {}."""
    conditions = resource.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


@dataclass(frozen=True)
class Kubectl:
    cluster: Cluster
    namespace: str = "default"

    def within(self, namespace):
        return replace(self, namespace=namespace)

    def command(self, *arguments):
        """The whole command line, for a test that runs it by itself."""
        config = f"--kubeconfig={self.cluster.kubeconfig}"
        return [str(self.cluster.kubectl), config, "-n", self.namespace, *arguments]

    def run(self, *arguments, input=None, timeout=120):
        """kubectl's stdout. A failure raises KubectlError with its stderr."""
        done = subprocess.run(
            self.command(*arguments),
            input=input or "",
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if done.returncode:
            raise KubectlError(f"kubectl {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def apply(self, *manifests):
        """Apply dicts or YAML texts."""
        texts = [each if isinstance(each, str) else json.dumps(each) for each in manifests]
        return self.run("apply", "-f", "-", input="".join(f"---\n{text}\n" for text in texts))

    def get(self, kind, name):
        """The object, or None."""
        text = self.run("get", kind, name, "-o", "json", "--ignore-not-found")
        return json.loads(text) if text else None

    def list(self, kind, selector=""):
        return json.loads(self.run("get", kind, "-l", selector, "-o", "json"))["items"]

    def wait(self, kind, name, until, timeout=60):
        """Return the object once `until` holds: a condition's type, or a function of the object.

        A field that the function reads and that is not there yet counts as not yet.
        """
        last = None

        def probe():
            nonlocal last
            if (last := self.get(kind, name)) is None:
                return False
            if isinstance(until, str):
                return condition(last, until).get("status") == "True"
            try:
                return until(last)
            except (KeyError, IndexError):
                return False

        try:
            eventually(probe, f"{kind}/{name}", timeout)
        except AssertionError as error:
            status = json.dumps(last and last.get("status"), indent=1)
            raise AssertionError(f"{error} Its status: {status}") from None
        return last

    def wait_gone(self, kind, name, timeout=60):
        eventually(lambda: self.get(kind, name) is None, f"{kind}/{name} to go", timeout)
