"""Where a stage's files are in a store, for writers and readers. docs/store.md draws it.

Every path here is from the store's root, as `Files` takes and gives them.
"""

import json
import re
from collections import defaultdict
from collections.abc import Container
from typing import Final, Literal, NamedTuple

from stretto.store.files import Entry, Files, MissingError
from stretto.store.interface import FormatError, Origin
from stretto.store.manifest import Manifest

FORMAT: Final = 1
MANIFEST: Final = "_manifest.json"

_ATTEMPT_FILE: Final = re.compile(
    r"([0-9]+)/(benchmark-)?([0-9]+)-([^/]+)\.(?:(log)|json|kept/(.+))", re.DOTALL
)
_MEMBER_FILE: Final = re.compile(r"([0-9]+)/.+", re.DOTALL)


class AttemptFile(NamedTuple):
    origin: Origin
    kind: Literal["log", "record", "kept"]
    name: str = ""
    """A kept file's path in the working directory."""


def members_directory(store_path: str) -> str:
    return f"{store_path}/members"


def member_directory(store_path: str, member: int) -> str:
    return f"{members_directory(store_path)}/{member}"


def manifest_path(store_path: str, member: int) -> str:
    return f"{member_directory(store_path, member)}/{MANIFEST}"


def attempts_directory(store_path: str, member: int | None = None) -> str:
    """Where the logs, records and kept files of one member are, or of all."""
    return f"{store_path}/attempts" + ("" if member is None else f"/{member}")


def log_path(store_path: str, origin: Origin) -> str:
    return f"{attempts_directory(store_path, origin.member)}/{_name(origin)}.log"


def record_path(store_path: str, origin: Origin) -> str:
    return f"{attempts_directory(store_path, origin.member)}/{_name(origin)}.json"


def unused_path(store_path: str, origin: Origin) -> str:
    """An empty file, for an attempt that succeeded after another had."""
    return f"{attempts_directory(store_path, origin.member)}/{_name(origin)}.unused"


def kept_directory(store_path: str, origin: Origin) -> str:
    return f"{attempts_directory(store_path, origin.member)}/{_name(origin)}.kept"


def parse_attempt_file(store_path: str, path: str) -> AttemptFile | None:
    """What a file under `attempts_directory` is. None if Stretto did not put it there."""
    top = f"{attempts_directory(store_path)}/"
    match = path.startswith(top) and _ATTEMPT_FILE.fullmatch(path, len(top))
    if not match:
        return None
    member, benchmark, attempt, worker, log, kept = match.groups()
    origin = Origin(int(member), int(attempt), worker, bool(benchmark))
    if kept:
        return AttemptFile(origin, "kept", kept)
    return AttemptFile(origin, "log" if log else "record")


def staged_directory(store_path: str, member: int | None = None) -> str:
    return f"{store_path}/staged" + ("" if member is None else f"/{member}")


def staged_on_volume(store_path: str, origin: Origin) -> str:
    return f"{staged_directory(store_path)}/{origin.member}-{_name(origin)}"


def staged_in_bucket(store_path: str, origin: Origin) -> str:
    """A level deeper than on a volume, so that one member's attempts can be listed."""
    return f"{staged_directory(store_path, origin.member)}/{_name(origin)}"


def staged_attempt(store_path: str, path: str) -> int | None:
    """The number of the attempt that staged this file in a bucket."""
    match = re.match(r"/[0-9]+/([0-9]+)-", path.removeprefix(staged_directory(store_path)))
    return int(match[1]) if match else None


def checkpoints_directory(store_path: str, member: int) -> str:
    return f"{store_path}/checkpoints/{member}"


def checkpoint_directory(store_path: str, origin: Origin, number: int) -> str:
    return f"{checkpoints_directory(store_path, origin.member)}/{_name(origin)}-{number}"


def _name(origin: Origin) -> str:
    return f"{'benchmark-' if origin.benchmark else ''}{origin.attempt}-{origin.worker}"


def mark(files: Files, store_path: str, *, manifests: bool) -> None:
    """Write the stage's format marker, or check the one that is there."""
    try:
        check_format(files, store_path)
    except MissingError:
        marker = {"format": FORMAT} | ({"manifests": True} if manifests else {})
        files.write(_marker_path(store_path), [json.dumps(marker).encode() + b"\n"])


def check_format(files: Files, store_path: str) -> bool:
    """Whether a member needs a manifest to count as published.

    Raises FormatError, or MissingError if no worker has opened the stage's store yet.
    """
    path = _marker_path(store_path)
    try:
        marker = json.loads(b"".join(files.read(path)))
        found = int(marker["format"])
    except (ValueError, TypeError, KeyError):
        raise FormatError(f"{path} is damaged. Restore it, or create a new stage.") from None
    if found > FORMAT:
        raise FormatError(
            f"{store_path} has format {found}, and this release of Stretto knows only "
            f"{FORMAT}. Upgrade Stretto, or create a new stage."
        )
    return bool(marker.get("manifests"))


def _marker_path(store_path: str) -> str:
    return f"{store_path}/format.json"


def published(files: Files, store_path: str, member: int) -> list[Entry]:
    """A member's outputs, sorted by path. Empty if it is not published."""
    directory = member_directory(store_path, member)
    return _published(files, store_path, directory, None).get(member, [])


def all_published(
    files: Files, store_path: str, members: Container[int] | None = None
) -> dict[int, list[Entry]]:
    """`published` for every member that has outputs, or for those among `members`."""
    return _published(files, store_path, members_directory(store_path), members)


def _published(
    files: Files, store_path: str, directory: str, members: Container[int] | None
) -> dict[int, list[Entry]]:
    try:
        manifests = check_format(files, store_path)
    except MissingError:
        return {}
    found: dict[int, list[Entry]] = defaultdict(list)
    start = len(members_directory(store_path)) + 1
    for entry in files.list(directory):
        match = _MEMBER_FILE.fullmatch(entry.path, start)
        if not match or (members is not None and int(match[1]) not in members):
            continue
        if not manifests or entry.path == manifest_path(store_path, int(match[1])):
            found[int(match[1])].append(entry)
    if manifests:
        # Not the listing, which may have passed a file's name just before it was written.
        paths = {member: manifest_path(store_path, member) for member in found}
        for member, pieces in zip(paths, files.read_each(list(paths.values())), strict=True):
            listed = Manifest.decode(b"".join(pieces), paths[member]).files
            top = member_directory(store_path, member)
            found[member] = [Entry(f"{top}/{name}", size) for name, size in listed.items()]
    return {member: sorted(found[member]) for member in sorted(found) if found[member]}
