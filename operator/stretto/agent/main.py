"""The `stretto-agent` command."""

import asyncio
import logging
import os
import sys
from pathlib import Path

from stretto.agent.install import install
from stretto.agent.settings import Settings, SettingsError, initial_environment
from stretto.agent.worker import Worker

USAGE = """\
usage: stretto-agent install DIR   copy the agent into DIR, and write the launcher DIR/agent
       stretto-agent               be a worker, as DIR/agent is

The operator puts both in its worker pods. A worker reads these variables:
  STRETTO_AGENT_OPERATOR      the operator's dispatch address, as host:port
  STRETTO_AGENT_TOKEN_FILE    the pod's projected service-account token
  STRETTO_AGENT_WORK_DIR      where members' working directories are made
  STRETTO_AGENT_STORE_DIR     where the store's volume is mounted (optional)
  STRETTO_AGENT_FIRST_GRANT   seconds after which it exits if it has no grant (optional)"""


def main() -> None:
    match sys.argv[1:]:
        case []:
            _work()
        case ["install", directory] if not directory.startswith("-"):
            try:
                install(Path(directory))
            except OSError as error:
                sys.exit(f"Cannot install the agent in {directory}: {error}")
        case ["-h" | "--help"] | ["install", "-h" | "--help"]:
            print(USAGE)
        case _:
            print(USAGE, file=sys.stderr)
            sys.exit(2)


def _work() -> None:
    try:
        settings = Settings.read(initial_environment())
    except SettingsError as error:
        sys.exit(f"{error}. See stretto-agent --help.")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(message)s")

    async def live() -> None:
        # An orderly exit would wait for threads, and one may be stuck on a dead volume.
        os._exit(await Worker(settings).run())

    asyncio.run(live())
