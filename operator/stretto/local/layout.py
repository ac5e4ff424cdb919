"""Where a local cluster keeps things in its directory."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cluster:
    directory: Path

    @property
    def kubeconfig(self) -> Path:
        return self.directory / "kubeconfig"

    @property
    def kubectl(self) -> Path:
        return self.directory / "bin" / "kubectl"

    @property
    def operator_record(self) -> Path:
        """JSON with the running operator's `pid`, `dispatchAddress` and `metricsAddress`."""
        return self.directory / "operator.json"

    @property
    def state(self) -> Path:
        """What only the cluster's owner may read: keys, etcd's data and the pods' files."""
        return self.directory / ".cluster"

    @property
    def lock(self) -> Path:
        """Locked for as long as any process of the cluster lives. Holds the supervisor's pid."""
        return self.state / "lock"

    @property
    def s3(self) -> Path:
        """The S3 server's keys and data."""
        return self.state / "s3"

    @property
    def prometheus(self) -> Path:
        """Prometheus's data, its `url`, and `targets.yaml` for the user to add to."""
        return self.directory / "prometheus"

    def prometheus_url(self) -> str:
        return (self.prometheus / "url").read_text().strip()

    def log(self, component: str) -> Path:
        return self.directory / "logs" / f"{component}.log"

    def volume(self, namespace: str, claim: str) -> Path:
        return self.directory / "volumes" / namespace / claim
