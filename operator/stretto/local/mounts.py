"""Mounting without a mount namespace: a container's paths are rewritten to the real ones."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

# A container shares these with the machine, whatever is mounted on them: programs name them
# without being told, and the command itself may live there.
_SHARED = {"/", "/bin", "/etc", "/lib", "/run", "/sbin", "/tmp", "/usr", "/var", "/var/tmp"}
_SHARED_TREES = ("/dev/", "/proc/", "/sys/")
_TERMINATION_LOG = "/dev/termination-log"
_NAME = r"\w.~+\-"


class Mounts:
    def __init__(self, mounts: Mapping[str, Path]) -> None:
        tidy = {posixpath.normpath("/" + path.lstrip("/")): real for path, real in mounts.items()}
        self._real = {path: real for path, real in tidy.items() if not _is_shared(path)}
        longest_first = sorted(self._real, key=len, reverse=True)
        # A match must start a path, so not follow a name, a slash, a glob or a shell's expansion.
        self._pattern = re.compile(
            rf"(?:(?<![{_NAME}/)}}*])|(?<=file://)|(?<=:-))"
            rf"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![{_NAME}])"
        )

    def rewrite(self, text: str) -> str:
        return self._pattern.sub(lambda match: str(self._real[match[0]]), text)


def _is_shared(path: str) -> bool:
    return path != _TERMINATION_LOG and (path in _SHARED or f"{path}/".startswith(_SHARED_TREES))
