"""A store in a bucket, where a manifest that is written last publishes a member."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from stretto.store import layout
from stretto.store.files import MissingError, pieces_of
from stretto.store.interface import BadNameError, Origin, StoreError
from stretto.store.layout import MANIFEST
from stretto.store.manifest import Manifest
from stretto.store.s3_files import S3Files
from stretto.store.threads import for_each
from stretto.store.volume_files import as_store_error


class S3Store:
    distant = True

    def __init__(self, files: S3Files, store_path: str) -> None:
        self._files = files
        self._store_path = store_path
        self._ready = False

    def open(self) -> None:
        if not self._ready:
            layout.mark(self._files, self._store_path, manifests=True)
            self._ready = True

    def stage(self, origin: Origin, outputs: Mapping[str, Path]) -> None:
        staged = layout.staged_in_bucket(self._store_path, origin)
        published = layout.member_directory(self._store_path, origin.member)
        for name in outputs:
            if name.partition("/")[0] == MANIFEST:
                raise BadNameError(
                    f"an output cannot be called {MANIFEST}, which on S3 marks a member as "
                    "published. Rename it, or put it in a directory."
                )
            self._files.check(f"{staged}/{name}")
            self._files.check(f"{published}/{name}")
        self.open()
        manifest = _describe(outputs, origin)
        try:
            # An earlier try's manifest would vouch for files that are about to be replaced.
            self._files.remove(staged)
            for_each(lambda name: self._send(outputs[name], f"{staged}/{name}"), manifest.files)
            self._files.write(f"{staged}/{MANIFEST}", [manifest.encode()])
        except StoreError:
            # So that the next attempt finds out before it runs whether the store is still away.
            self._ready = False
            # A full bucket needs the room back before the next try.
            with contextlib.suppress(StoreError):
                self._files.remove(staged)
            raise

    def publish(self, origin: Origin) -> bool:
        self.open()
        staged = layout.staged_in_bucket(self._store_path, origin)
        published = layout.member_directory(self._store_path, origin.member)
        marker = layout.manifest_path(self._store_path, origin.member)
        try:
            path = f"{staged}/{MANIFEST}"
            manifest = Manifest.decode(b"".join(self._files.read(path)), path)
            there = {entry.path for entry in self._files.below(published)}
            if marker not in there:
                self._revoke_earlier(origin)
                # Not those that we share: another worker may be publishing this very attempt.
                self._files.delete([*there - {f"{published}/{name}" for name in manifest.files}])
                self._copy(manifest, staged, published)
                self._files.write(marker, [manifest.encode()])
        except MissingError:
            # Whoever publishes an attempt removes what was staged, but only afterwards.
            return any(entry.path == marker for entry in self._files.below(published))
        # The member is published, whether or not this works.
        with contextlib.suppress(StoreError):
            self._files.delete([f"{staged}/{name}" for name in (MANIFEST, *manifest.files)])
        return True

    def flush(self) -> None:
        """What S3 has acknowledged is durable."""

    def discard(self, origin: Origin) -> None:
        self.open()
        staged = layout.staged_in_bucket(self._store_path, origin)
        if list(self._files.below(staged)):
            self._files.write(layout.unused_path(self._store_path, origin), [b""], 0)
            self._files.remove(staged)

    def record(
        self,
        origin: Origin,
        record: Mapping[str, object],
        log: bytes,
        kept: Mapping[str, Path] = {},
    ) -> None:
        self.open()
        self._files.write(layout.log_path(self._store_path, origin), [log], len(log))
        directory = layout.kept_directory(self._store_path, origin)
        refused: list[BadNameError] = []

        def keep(name: str) -> None:
            try:
                self._send(kept[name], f"{directory}/{name}")
            except BadNameError as error:
                refused.append(error)

        try:
            for_each(keep, (name for name, source in kept.items() if not source.is_dir()))
        finally:
            content = json.dumps(record).encode() + b"\n"
            self._files.write(layout.record_path(self._store_path, origin), [content])
        if refused:
            raise refused[0]

    def _send(self, source: Path, path: str) -> None:
        with as_store_error():
            size = source.stat().st_size
        self._files.write(path, pieces_of(source), size)

    def _copy(self, manifest: Manifest, source: str, target: str) -> None:
        def copy(name: str) -> None:
            self._files.copy(f"{source}/{name}", f"{target}/{name}", manifest.files[name])

        for_each(copy, manifest.files)

    def _revoke_earlier(self, origin: Origin) -> None:
        """A worker that was cut off while it published one of them then has nothing to copy."""
        if origin.attempt == 0:
            return
        top = layout.staged_directory(self._store_path, origin.member)
        earlier = []
        for entry in self._files.below(top):
            attempt = layout.staged_attempt(self._store_path, entry.path)
            if attempt is not None and attempt < origin.attempt:
                earlier.append(entry.path)
        self._files.delete(earlier)


def _describe(outputs: Mapping[str, Path], origin: Origin) -> Manifest:
    with as_store_error():
        files = {name: path for name, path in outputs.items() if not path.is_dir()}
        return Manifest(
            {name: path.stat().st_size for name, path in files.items()},
            frozenset(name for name, path in files.items() if os.access(path, os.X_OK)),
            tuple(name for name in outputs if name not in files),
            origin,
        )
