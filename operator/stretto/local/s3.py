"""A real S3 server on loopback: SeaweedFS, which checks keys and streams to disk."""

import contextlib
import http.client
import json
import secrets
import socket
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final

from stretto.local import programs, standalone
from stretto.local.control_plane import some_free_ports
from stretto.local.errors import LocalError

BUCKET: Final = "results"
SECRET: Final = "s3-keys"

# 4.18 takes no writes for 20 s after each start. Check a new release's ports and telemetry too.
_PACKAGES: Final = ["seaweedfs 4.09.*"]
_PARTS: Final = ("s3", "filer", "master", "volume")

# Just after its start it is slow to make a second data file, so all buckets share one.
_SHARING: Final = {"locations": [{"locationPrefix": "/buckets/", "collection": "all"}]}
ENVIRONMENT: Final = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}


def install() -> Path:
    return programs.environment("seaweedfs", _PACKAGES) / "bin" / "weed"


class S3Server:
    """Its data, keys and ports stay in `directory`, so stages find it again after a restart."""

    def __init__(self, program: Path, directory: Path) -> None:
        self._program, self._directory = program, directory
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        record = directory / "server.json"
        if not record.exists():
            keys = {
                "AWS_ACCESS_KEY_ID": secrets.token_hex(10).upper(),
                "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            }
            draft = record.with_suffix(".draft")
            draft.write_text(json.dumps({"keys": keys, "ports": some_free_ports(2 * len(_PARTS))}))
            draft.replace(record)
        facts = json.loads(record.read_text())
        self.keys: Mapping[str, str] = facts["keys"]
        self.ports: list[int] = facts["ports"]
        self._ports = dict(zip(_PARTS, self.ports[::2], strict=True))
        self._grpc_ports = dict(zip(_PARTS, self.ports[1::2], strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3']}"

    def command(self) -> list[str]:
        """To be run with ENVIRONMENT alone: it would take keys and settings from ours."""
        self._require_free_ports()
        key = {
            "accessKey": self.keys["AWS_ACCESS_KEY_ID"],
            "secretKey": self.keys["AWS_SECRET_ACCESS_KEY"],
        }
        owner = {"name": "owner", "credentials": [key], "actions": ["Admin"]}
        identities = self._directory / "identities.json"
        identities.write_text(json.dumps({"identities": [owner]}))
        flags = {
            "dir": self._directory,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "volume.max": 1000,
            "volume.preStopSeconds": 0,
            "volume.minFreeSpace": "100MiB",
            "filer.collection": "all",
            "filer.allowedOrigins": self.endpoint,
            "s3": "true",
            "s3.config": identities,
            "s3.iam": "false",
            "s3.port.iceberg": 0,
        }
        flags |= {f"{part}.port": port for part, port in self._ports.items()}
        flags |= {f"{part}.port.grpc": port for part, port in self._grpc_ports.items()}
        options = [f"-{name}={value}" for name, value in flags.items()]
        return [str(self._program), "-logtostderr", "server", *options]

    def _require_free_ports(self) -> None:
        for port in self.ports:
            try:
                socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                raise LocalError(
                    f"The S3 server's port {port} is in use. Free it, or change it in "
                    f"{self._directory / 'server.json'}; the first one there is the endpoint's."
                ) from None

    def prepare(self) -> bool:
        """False until it has started."""
        sharing = json.dumps(_SHARING)
        return self._ask("s3", "GET", "/status") and self._ask(
            "filer", "PUT", "/etc/seaweedfs/filer.conf", sharing
        )

    def new_bucket(self, name: str | None = None) -> str:
        """The URL of a bucket, which is made unless it is there."""
        name = name or f"bucket-{secrets.token_hex(4)}"
        path = f"/buckets/{name}/"
        if not (self._ask("filer", "GET", path) or self._ask("filer", "POST", path)):
            raise LocalError(f"The S3 server at {self.endpoint} did not make the bucket {name}.")
        return f"s3://{name}"

    def remove_sockets(self) -> None:
        """It has no flag to put them elsewhere, and leaves them behind."""
        for part in _PARTS:
            for name in (f"{part}-{self._ports[part]}", f"{part}-grpc-{self._grpc_ports[part]}"):
                with contextlib.suppress(OSError):
                    Path(f"/tmp/seaweedfs-{name}.sock").unlink()

    def _ask(self, part: str, method: str, path: str, body: str | None = None) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self._ports[part], timeout=30)
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(connection),
        ):
            connection.request(method, path, body)
            return connection.getresponse().status < 300
        return False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Run it by itself, outside a cluster. It ends with this process at the latest."""
        command = self.command()
        try:
            with standalone.running(
                "The S3 server", command, ENVIRONMENT, self._directory, self.prepare
            ):
                yield
        finally:
            self.remove_sockets()
