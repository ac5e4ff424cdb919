"""A real Prometheus on loopback. conda-forge's build has the HTTP API, but no web pages."""

import contextlib
import glob
import http.client
import os
import socket
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit

import yaml

from stretto.local import programs, standalone
from stretto.local.control_plane import some_free_ports

OPERATOR_JOB: Final = "stretto"

_PACKAGES: Final = ["prometheus >=2.34,<3"]
_NO_TARGETS: Final = """\
# More for this Prometheus to scrape. It notices a change within seconds. For example:
#
# - targets: ["127.0.0.1:9100"]
#   labels: {job: node}
"""


def install() -> Path:
    return programs.environment("prometheus", _PACKAGES) / "bin" / "prometheus"


class Prometheus:
    """Its data stay in `directory`, and so does its URL unless the port has been taken."""

    def __init__(self, program: Path, directory: Path, taken: Container[int] = ()) -> None:
        self._program, self._directory = program, directory.absolute()
        directory.mkdir(parents=True, exist_ok=True)
        self.data = self._directory / "data"
        self.targets_file = self._directory / "targets.yaml"
        self._config = self._directory / "prometheus.yaml"
        record = self._directory / "url"
        self.port = _former_port(record, taken) or some_free_ports(1, taken)[0]
        self.url = f"http://127.0.0.1:{self.port}"
        record.write_text(self.url + "\n")
        if not self.targets_file.exists():
            self.targets_file.write_text(_NO_TARGETS)
        self.configure({})

    def configure(
        self,
        jobs: Mapping[str, Sequence[str]],
        *,
        interval: float = 1.0,
        rule_files: Sequence[Path] = (),
    ) -> None:
        """Before it starts. `jobs` gives each job's targets as HOST:PORT."""
        every = f"{round(1000 * interval)}ms"
        scrapes: list[dict[str, Any]] = [
            {"job_name": job, "static_configs": [{"targets": list(targets)}]}
            for job, targets in jobs.items()
        ]
        discovery = {"files": [self.targets_file.name], "refresh_interval": "5s"}
        scrapes.append({"job_name": "targets", "file_sd_configs": [discovery]})
        config = {
            "global": {"scrape_interval": every, "evaluation_interval": every},
            "rule_files": [glob.escape(str(path.absolute())) for path in rule_files],
            "scrape_configs": scrapes,
        }
        header = f"# Written at each start. Add your own targets to {self.targets_file.name}.\n"
        self._config.write_text(header + yaml.safe_dump(config, sort_keys=False))

    def command(self, cwd: Path) -> list[str]:
        return [
            str(self._program),
            # Its directory becomes part of a pattern, in which a "[" or "*" would go wrong.
            f"--config.file={os.path.relpath(self._config, cwd)}",
            f"--storage.tsdb.path={self.data}",
            "--storage.tsdb.retention.size=1GB",
            f"--web.listen-address=127.0.0.1:{self.port}",
            f"--web.external-url={self.url}",
            # By default any page in the user's browser could read it.
            f"--web.cors.origin={self.url}",
        ]

    def ready(self) -> bool:
        """It answers queries. Its first scrape comes some 5 s later."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(connection),
        ):
            connection.request("GET", "/-/ready")
            return connection.getresponse().status == 200
        return False

    def running(self) -> contextlib.AbstractContextManager[int]:
        """Run it by itself, outside a cluster. Gives its pid."""
        command = self.command(self._directory)
        return standalone.running("Prometheus", command, {}, self._directory, self.ready)


def _former_port(record: Path, taken: Container[int]) -> int | None:
    with contextlib.suppress(OSError, ValueError):
        port = urlsplit(record.read_text().strip()).port
        if port and port not in taken:
            socket.create_server(("127.0.0.1", port)).close()
            return port
    return None
