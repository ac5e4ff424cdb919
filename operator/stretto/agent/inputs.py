"""A stage's inputs on one worker, which fetches only once what its members have in common."""

import errno
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from concurrent import futures
from pathlib import Path
from typing import Final

from stretto.agent import placing, sources
from stretto.agent.failure import AttemptError, StoppedError
from stretto.agent.filling import Filling
from stretto.agent.sources import Tree
from stretto.dispatch.protocol import Input, Work
from stretto.parameters import templates
from stretto.store.files import Files, MissingError
from stretto.store.interface import BadNameError, StoreError
from stretto.store.location import Bucket, Location, Volume
from stretto.store.outputs import Outputs

_GLANCE_SECONDS: Final = 0.05
_FULL: Final = (errno.ENOSPC, errno.EDQUOT)


class Inputs:
    def __init__(
        self, work: Work, store: Location | None, mounted: Mapping[int, Path], cache: Path
    ) -> None:
        self._work = work
        self._store = store
        self._mounted = mounted
        self._cache = cache
        self._lock = threading.Lock()
        self._shared: dict[int, futures.Future[Tree]] = {}
        self._files: dict[int, Files] = {}

    def place(self, directory: Path, filling: Filling, stopped: threading.Event) -> dict[Path, int]:
        """Returns the files that were not rendered, with their modification times.

        It blocks, and raises AttemptError, or StoppedError soon after `stopped` is set.
        """
        as_given: dict[Path, int] = {}
        for index, given in enumerate(self._work.inputs):
            source = _source(given, filling, f"inputs[{index}]")
            to = filling.path(given.to, f"inputs[{index}].to") if given.to else ""
            placement = placing.Placement(
                source, to, given.render, filling.values, stopped, as_given
            )
            try:
                if given.kind != "mounted" and templates.varies(given.source):
                    self._place_own(index, placement, directory)
                else:
                    tree = _wait(self._shared_fetch(index, source), stopped)
                    placement.copy(tree, directory)
            except MissingError:
                where = " in the store" if given.kind == "store" else ""
                raise AttemptError("BadInput", f"there is no input {source!r}{where}") from None
            except (StoreError, OSError) as error:
                raise _trouble(source, error) from None
        return as_given

    def clear(self) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)

    def _mount(self, index: int) -> Path | None:
        mount = self._work.inputs[index].mount
        return self._mounted.get(index if mount is None else mount)

    def _place_own(self, index: int, placement: placing.Placement, directory: Path) -> None:
        scratch, stopped = self._cache / f"{index}-{os.urandom(4).hex()}", placement.stopped
        fetch = _in_background(lambda: self._fetch(index, placement.source, scratch, stopped))
        try:
            placement.move(_wait(fetch, stopped), directory)
        finally:
            fetch.add_done_callback(lambda _: shutil.rmtree(scratch, ignore_errors=True))

    def _shared_fetch(self, index: int, source: str) -> futures.Future[Tree]:
        with self._lock:
            fetch = self._shared.get(index)
            if fetch is None or (fetch.done() and fetch.exception()):
                # It goes on if the member that began it is stopped: the next one needs it too.
                fetch = self._shared[index] = _in_background(
                    lambda: self._fetch(index, source, self._cache / str(index), threading.Event())
                )
            return fetch

    def _fetch(self, index: int, source: str, scratch: Path, stopped: threading.Event) -> Tree:
        kind = self._work.inputs[index].kind
        try:
            if kind == "mounted":
                if (mount := self._mount(index)) is None:
                    raise AttemptError("BadInput", f"the input {source} is not mounted in the pod")
                return sources.mounted(mount, scratch)
            parts = source.split("/")[3 if kind == "s3" else 0 :]
            path = "/".join(part for part in parts if part not in ("", "."))
            patience = self._work.store_patience
            tree = sources.fetched(self._files_of(index), path, scratch, patience, stopped)
            if kind == "store" and isinstance(self._store, Volume):
                sources.copy_modes(tree, self._store.mount / path)
            return tree
        except Exception:
            shutil.rmtree(scratch, ignore_errors=True)
            raise

    def _files_of(self, index: int) -> Files:
        if index not in self._files:
            given, location = self._work.inputs[index], self._store
            if given.kind == "s3":
                bucket = _split(given.source)[0]
                location = Bucket(bucket, given.endpoint, given.region, self._mount(index))
            if location is None:
                message = f"the input {given.source!r} is a path in the store, and there is none"
                raise AttemptError("BadInput", message)
            files = location.files()
            self._files[index] = Outputs(files, given.outputs_of) if given.outputs_of else files
        return self._files[index]


def _source(given: Input, filling: Filling, where: str) -> str:
    if given.kind == "mounted":
        return given.source
    if given.kind == "store":
        return filling.path(given.source, where, "the store")
    bucket, path = _split(given.source)
    if "{{" in bucket:
        raise AttemptError("BadInput", f"in {where}, a bucket's name cannot hold a {{{{ name }}}}")
    return f"{bucket}/{filling.path(path, where, 'the bucket')}"


def _split(url: str) -> tuple[str, str]:
    bucket, _, path = url.removeprefix("s3://").partition("/")
    return f"s3://{bucket}", path


def _trouble(source: str, error: StoreError | OSError) -> AttemptError:
    cause = error if isinstance(error, OSError) else error.__cause__
    if isinstance(cause, OSError) and cause.errno in _FULL:
        message = f"the worker's disk has no room for the input {source!r}. Raise template.disk."
        return AttemptError("OutOfDisk", message)
    if isinstance(error, StoreError):
        reason = "BadInput" if isinstance(error, BadNameError) else "StoreError"
        return AttemptError(reason, f"the input {source!r} cannot be fetched: {error}")
    blameless = error.errno not in (errno.ENAMETOOLONG, errno.ENOENT, errno.EACCES)
    reason = "WorkerError" if blameless else "BadInput"
    return AttemptError(reason, f"the input {source!r} cannot be placed: {error}")


def _in_background(fetch: Callable[[], Tree]) -> futures.Future[Tree]:
    """A read can hang for long, so it has a thread that nobody has to wait for."""
    future: futures.Future[Tree] = futures.Future()

    def run() -> None:
        try:
            future.set_result(fetch())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _wait(fetch: futures.Future[Tree], stopped: threading.Event) -> Tree:
    while not futures.wait([fetch], _GLANCE_SECONDS).done:
        if stopped.is_set():
            raise StoppedError
    return fetch.result()
