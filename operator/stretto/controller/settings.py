"""How the operator is to run."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from stretto.api import units
from stretto.controller.errors import StartupError
from stretto.controller.prometheus_access import Access


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, flag: str) -> Self:
        host, _, port = text.rpartition(":")
        if not (host.strip("[]") and port.isdecimal() and int(port) < 2**16):
            raise StartupError(f"{flag} must be HOST:PORT, like 127.0.0.1:7400, not {text!r}.")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def state_directory() -> Path:
    chosen = Path(os.environ.get("XDG_STATE_HOME", ""))
    # expanduser, unlike home(), bears a user who has no home.
    default = Path(os.path.expanduser("~/.local/state"))  # noqa: PTH111
    return (chosen if chosen.is_absolute() else default) / "stretto"


def signal_interval(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 1 <= (seconds := units.seconds(text)) <= 3600:
            return seconds
    raise StartupError(f"--signal-interval must be from 1s to 1h, like 15s, not {text!r}.")


def prometheus_access(
    url: str | None, token_file: Path | None, ca_file: Path | None, headers: Sequence[str]
) -> Access | None:
    if not url and (token_file or ca_file or headers):
        raise StartupError("The other --prometheus-... flags need --prometheus-url. Add it.")
    return Access(url, token_file, ca_file, headers) if url else None


@dataclass(frozen=True)
class Settings:
    kubeconfig: Path | None
    context: str | None
    dispatch: Address
    advertise: Address | None
    metrics: Address
    agent_image: str
    namespaces: tuple[str, ...] = ()
    """Those that it serves. None are named if it serves all."""
    own_namespace: str | None = None
    lease: str | None = None
    pod_name: str | None = None
    tls_secret: str | None = None
    tls_directory: Path = field(default_factory=state_directory)
    account_directory: Path | None = None
    prometheus: Access | None = None
    signal_interval: float = 15.0

    @property
    def name(self) -> str:
        """By which other operators know it. Its standbys and its successors have the same."""
        if self.lease:
            return f"{self.own_namespace}/{self.lease}"
        return "+".join(sorted(self.namespaces)) or "all-namespaces"

    def __post_init__(self) -> None:
        if (self.lease or self.tls_secret) and not self.own_namespace:
            raise StartupError("--lease and --tls-secret need --own-namespace, where they are.")
        if self.pod_name and not self.lease:
            raise StartupError("--pod-name is for leader election. Add --lease.")
        for name in self.namespaces:
            if not re.fullmatch(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?", name):
                raise StartupError(f"--watch-namespace takes one name, not {name!r}. Repeat it.")
        dialled = self.advertise or self.dispatch
        if dialled.host in ("0.0.0.0", "::") or (self.advertise and not dialled.port):
            raise StartupError(
                f"Workers cannot dial {dialled}. Give --advertise-address the HOST:PORT at which "
                "they reach this operator, such as its Service's."
            )
