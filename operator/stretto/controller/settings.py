"""How the operator is to run."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from stretto.controller.errors import StartupError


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


@dataclass(frozen=True)
class Settings:
    kubeconfig: Path | None
    context: str | None
    dispatch: Address
    advertise: Address | None
    metrics: Address
    agent_image: str

    def __post_init__(self) -> None:
        dialled = self.advertise or self.dispatch
        if dialled.host in ("0.0.0.0", "::") or (self.advertise and not dialled.port):
            raise StartupError(
                f"Workers cannot dial {dialled}. Give --advertise-address the HOST:PORT at which "
                "they reach this operator, such as its Service's."
            )
