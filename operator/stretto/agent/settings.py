"""What the pod tells the agent, all of it through the environment."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Self

PREFIX: Final = "STRETTO_AGENT_"


class SettingsError(Exception):
    pass


def initial_environment() -> dict[str, str]:
    """The environment as the container set it. `os.environ` may have an LC_CTYPE from Python."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return dict(os.environ)
    pairs = (os.fsdecode(entry).partition("=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    token_file: Path
    work_dir: Path
    store_dir: Path | None
    first_grant: float | None
    inherited: dict[str, str]
    """The rest of the environment, which members get."""

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        def required(name: str) -> str:
            if not environment.get(PREFIX + name):
                raise SettingsError(f"{PREFIX}{name} is not set")
            return environment[PREFIX + name]

        address = required("OPERATOR")
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 2**16):
            raise SettingsError(f"{PREFIX}OPERATOR must be host:port, not {address!r}")
        store_dir = environment.get(PREFIX + "STORE_DIR")
        first_grant = environment.get(PREFIX + "FIRST_GRANT")
        return cls(
            host=host.strip("[]"),
            port=int(port),
            token_file=Path(required("TOKEN_FILE")),
            work_dir=Path(required("WORK_DIR")).resolve(),
            store_dir=Path(store_dir) if store_dir else None,
            first_grant=_seconds(first_grant) if first_grant else None,
            inherited={k: v for k, v in environment.items() if not k.startswith(PREFIX)},
        )


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise SettingsError(f"{PREFIX}FIRST_GRANT must be a number of seconds, not {text!r}")
