"""Runs tests in a network of their own, because Hydra and Open MPI listen on every interface.

Such tests are in files named `scenes*.py`, which pytest does not collect by itself.
"""

import os
import subprocess
import sys
from pathlib import Path

BRIDGE = "scenes"
ADDRESS = "10.99.0.1"
_OUTER = "STRETTO_OUTER_NETWORK"
_SETUP = f"""
ip link set lo up
ip link add name {BRIDGE} type bridge
ip address add {ADDRESS}/24 dev {BRIDGE}
ip link set dev {BRIDGE} up
exec "$@"
"""


def _network():
    return str(Path("/proc/self/ns/net").readlink())


def enclosure():
    """What to put before a command. It needs `ip` on the PATH."""
    # In a user namespace, which needs no root. Its processes end with its first.
    enter = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    # A shell stays as process 1, to reap orphans.
    return [*enter, "sh", "-ec", _SETUP, "sh", "sh", "-c", '"$@"; exit', "sh"]


def play(scenes, directory, *options):
    """Nothing can be downloaded in there, so install what the scenes need first."""
    pytest = [sys.executable, "-m", "pytest", "-q", "-rfP", "--tb=short", "-p", "no:cacheprovider"]
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    done = subprocess.run(
        [*enclosure(), *pytest, f"--basetemp={directory / 's'}", scenes, *options],
        env=environment | {_OUTER: _network(), "PATH": path},
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, "See the output. It needs unshare, ip, and user namespaces."


def require_own():
    assert os.environ.get(_OUTER, _network()) != _network(), "Run this through tests.network.play."
