"""Any commit's operator and agent, on a cluster of their own."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from stretto.local.cluster import down, up
from tests.cluster.controller.operator_process import CONTEXT, OperatorProcess

ROOT = Path(__file__).parents[3]


class Checkout:
    def __init__(self, commit, directory):
        self._source = directory / "operator"
        directory.mkdir()
        tree = subprocess.check_output(["git", "archive", commit, "operator"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", directory], input=tree, check=True)

    def script(self, code):
        """The code, so that it imports this commit's `stretto`."""
        return f"import sys; sys.path.insert(0, {str(self._source)!r})\n{code}"


class Bench:
    """Today's control plane and CRDs."""

    def __init__(self, directory, cluster):
        self.directory, self.cluster = directory, cluster
        self._program = directory / "run_operator.py"
        log = directory / "operator.log"
        self.operator = OperatorProcess(cluster.kubeconfig, log, [self._program])

    def checkout(self, commit):
        return Checkout(commit, Path(tempfile.mkdtemp(dir=self.directory), "source"))

    def use_agent(self, checkout):
        """For the pods that start from now on."""
        code = checkout.script("from stretto.agent.main import main; main()")
        launcher = self.directory / "bin" / "stretto-agent"
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", code])} "$@"\n')
        launcher.chmod(0o755)

    def use_operator(self, checkout):
        if self.operator.running:
            self.operator.stop()
        self._program.write_text(checkout.script("import stretto.__main__"))
        self.operator.start()


@contextlib.contextmanager
def bench():
    with tempfile.TemporaryDirectory(prefix="stretto-releases-") as name:
        directory = Path(name)
        (programs := directory / "bin").mkdir()
        cluster = up(
            directory / "cluster", operator=False, extra_path=[programs], tied_to=os.getpid()
        )
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        config["contexts"].append(config["contexts"][0] | {"name": CONTEXT})
        cluster.kubeconfig.write_text(yaml.safe_dump(config))
        made = Bench(directory, cluster)
        try:
            yield made
        finally:
            if made.operator.running:
                made.operator.stop()
            down(cluster.directory)
