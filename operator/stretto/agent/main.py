"""The `stretto-agent` command."""

import asyncio
import logging
import os
import re
import sys
import time
from pathlib import Path

from stretto.agent.install import install
from stretto.agent.settings import Settings, SettingsError, initial_environment

USAGE = """\
usage: stretto-agent install DIR   copy the agent into DIR, and write the launcher DIR/agent
       stretto-agent               be a worker, as DIR/agent is
       stretto-agent follow MEMBER [--attempt N] [--follow]
                                   print the log of a member that this container's worker runs;
                                   exits with 3 if it runs no such member
       stretto-agent serve         give the stretto command the store, on stdin and stdout
       stretto-agent send          send the operator a table from the store
       stretto-agent hold SECONDS  do nothing, as a placeholder does

The operator and the stretto command run these in pods. A worker reads these variables:
  STRETTO_AGENT_OPERATOR      the operator's dispatch address, as host:port
  STRETTO_AGENT_TOKEN_FILE    the pod's projected service-account token
  STRETTO_AGENT_WORK_DIR      where members' working directories are made
  STRETTO_AGENT_STORE_DIR     where the store's volume is mounted (optional)
  STRETTO_AGENT_STORE_URL     or its bucket, with _STORE_ENDPOINT, _STORE_REGION, _STORE_KEYS_DIR
  STRETTO_AGENT_INPUT_<i>     where input i's files or keys are mounted
  STRETTO_AGENT_SECRETS       what to mask: JSON with lists of variables and paths (optional)
  STRETTO_AGENT_NODE          the node's name, for attempts' records (optional)
  STRETTO_AGENT_ADDRESS       the pod's address, to listen on for other workers (optional)
  STRETTO_AGENT_GRACE         seconds from SIGTERM to the pod's end (default: 30)
  STRETTO_AGENT_FIRST_GRANT   seconds after which it exits if it has no grant (optional)"""

_FOLLOW = re.compile(r"(?P<member>[0-9]{1,9})( --attempt (?P<attempt>[0-9]{1,9})| --follow)*")


def main() -> None:
    match sys.argv[1:]:
        case []:
            _work()
        case ["install", directory] if not directory.startswith("-"):
            try:
                install(Path(directory))
            except OSError as error:
                sys.exit(f"Cannot install the agent in {directory}: {error}")
        case ["follow", *words] if asked := _FOLLOW.fullmatch(" ".join(words)):
            from stretto.agent import following

            attempt = int(asked["attempt"]) if asked["attempt"] else None
            request = following.Request(int(asked["member"]), attempt, "--follow" in words)
            sys.exit(following.print_log(_settings().work_dir, request))
        case ["serve", *_]:
            from stretto.agent import serving

            serving.main()
        case ["send"]:
            from stretto.agent import courier

            courier.main()
        case ["hold", seconds] if seconds.isdecimal():
            time.sleep(int(seconds))
        case ["-h" | "--help"] | ["install", "-h" | "--help"]:
            print(USAGE)
        case _:
            print(USAGE, file=sys.stderr)
            sys.exit(2)


def _settings() -> Settings:
    try:
        return Settings.read(initial_environment())
    except SettingsError as error:
        sys.exit(f"{error}. See stretto-agent --help.")


def _work() -> None:
    from stretto.agent.redaction import Redaction
    from stretto.agent.worker import Worker

    settings, redaction = _settings(), Redaction.of_pod(initial_environment())
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(message)s")

    async def live() -> None:
        # An orderly exit would wait for threads, and one may be stuck on a dead volume.
        os._exit(await Worker(settings, redaction).run())

    asyncio.run(live())
