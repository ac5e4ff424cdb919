"""The real helm, which knows only the directory and the cluster that it is given."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from stretto.local.programs import environment

CHART = Path(__file__).parents[3] / "charts" / "stretto"


class HelmError(Exception):
    pass


@dataclass(frozen=True)
class Helm:
    directory: Path
    kubeconfig: Path | None = None
    release: str = "stretto"
    namespace: str = "stretto-system"
    version: str = "4.2.*"

    @property
    def program(self):
        return environment("helm", [f"kubernetes-helm {self.version}"]) / "bin" / "helm"

    def run(self, *arguments, values=None):
        """helm's stdout. A failure raises HelmError with all that it wrote."""
        kubeconfig = self.kubeconfig or self.directory / "no-cluster"
        command = [self.program, f"--kubeconfig={kubeconfig}", "-n", self.namespace, *arguments]
        if values is not None:
            command.append("--values=-")
        homes = {f"HELM_{each}_HOME": self.directory / each for each in ("CACHE", "CONFIG", "DATA")}
        done = subprocess.run(
            command,
            input=json.dumps(values),
            env=homes | {"HOME": self.directory},
            capture_output=True,
            text=True,
            timeout=180,
        )
        if done.returncode:
            raise HelmError(f"helm {arguments[0]}: {done.stdout}{done.stderr}")
        return done.stdout

    def install(self, *flags, **values):
        """Install or upgrade. Returns what helm says, with the notes."""
        where = self.release, CHART, "--create-namespace"
        return self.run("upgrade", "--install", *where, *flags, values=values)

    def uninstall(self, *flags):
        self.run("uninstall", self.release, *flags)

    def template(self, **values):
        text = self.run("template", self.release, CHART, values=values)
        return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
