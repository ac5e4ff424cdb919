"""What the pod tells the agent, all of it through the environment."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Self

from stretto.store.location import Location, from_environment

PREFIX: Final = "STRETTO_AGENT_"
_INPUT: Final = PREFIX + "INPUT_"
# The launcher in the operator's image puts this before every name: see images/agent/launcher.c.
_ASIDE: Final = PREFIX + "ASIDE_"


class SettingsError(Exception):
    pass


def initial_environment() -> dict[str, str]:
    """The environment as the container set it. `os.environ` may have an LC_CTYPE from Python."""
    found = _process_environment()
    return {k.removeprefix(_ASIDE): v for k, v in found.items() if k.startswith(_ASIDE)} or found


def _process_environment() -> dict[str, str]:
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
    authority: str | None
    """The certificate that the operator must show."""
    token_file: Path
    work_dir: Path
    store: Location | None
    mounted: dict[int, Path]
    """The files or the keys of inputs, by the input's index."""
    node: str
    address: str | None
    """The pod's own, if it is to listen for other workers."""
    first_grant: float | None
    grace: float
    """The seconds from a SIGTERM to the pod's end."""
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
        first_grant = environment.get(PREFIX + "FIRST_GRANT")
        return cls(
            host=host.strip("[]"),
            port=int(port),
            authority=environment.get(PREFIX + "CA") or None,
            token_file=Path(required("TOKEN_FILE")),
            work_dir=Path(required("WORK_DIR")).resolve(),
            store=from_environment(environment),
            mounted={
                int(index): Path(value)
                for name, value in environment.items()
                if name.startswith(_INPUT) and (index := name.removeprefix(_INPUT)).isdecimal()
            },
            node=environment.get(PREFIX + "NODE", ""),
            address=environment.get(PREFIX + "ADDRESS") or None,
            first_grant=_seconds("FIRST_GRANT", first_grant) if first_grant else None,
            grace=_seconds("GRACE", environment.get(PREFIX + "GRACE") or "30"),
            inherited={k: v for k, v in environment.items() if not k.startswith(PREFIX)},
        )


def _seconds(name: str, text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise SettingsError(f"{PREFIX}{name} must be a number of seconds, not {text!r}")
