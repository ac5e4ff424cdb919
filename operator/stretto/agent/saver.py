"""Copies a member's checkpoint to the store, at moments when it is whole.

A program does not say when that is. It is taken to be when no file of it is open for writing, and
none has changed for a second. A lone file needs only a moment's peace.
"""

import logging
import math
import os
import shutil
import threading
import time
from collections.abc import Sequence
from typing import Final

from stretto.agent import procfs, snapshots
from stretto.agent.snapshots import Look
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import AttemptId, Save
from stretto.store.checkpoints import AbandonedError, Checkpoints
from stretto.store.interface import Origin, StoreError

QUIET: Final = 1.0
_MOMENT: Final = 0.05
# The first copy comes early: it shows that members save, and what that costs.
_FIRST: Final = 5.0
# Copying takes at most one part in this many of the time.
_REST: Final = 10
_AFTER_TROUBLE: Final = 5.0
_WORTH_SAYING: Final = 60.0

log = logging.getLogger(__name__)


class _ReplacedError(Exception):
    """The program has begun its next checkpoint."""


class Saver:
    """Its methods block, and may be called from several threads. `roots` are the member's pids."""

    def __init__(
        self, checkpoints: Checkpoints, origin: Origin, workspace: Workspace, interval: float
    ) -> None:
        self.latest = Save(AttemptId(origin.member, origin.attempt))
        self.resumed_from: str | None = None
        self.used = False
        """Whether it may have put anything in the store."""
        self._checkpoints, self._origin, self._workspace = checkpoints, origin, workspace
        self._directory, self._interval = workspace.checkpoint, interval
        self._began = self._changed = self._renamed = time.monotonic()
        self._due = self._began + min(_FIRST, interval)
        self._seen, self._saved = Look(), Look()
        self._whole: Look | None = None
        self._unsettled_since = math.inf
        self._at_signal: Look | None = None
        """What was there when it was told to stop, unless it was writing to that."""
        self._rewrites = False
        self._number = 0
        self._looking, self._sending = threading.Lock(), threading.Lock()
        self._abandoned = threading.Event()

    def restore(self) -> None:
        empty = self._workspace.empty_checkpoint
        empty()
        self.resumed_from = self._checkpoints.restore(self._origin.member, self._directory, empty)
        self._seen = self._saved = snapshots.look(self._directory)

    def hurry(self) -> None:
        self._due = min(self._due, time.monotonic())

    def abandon(self) -> None:
        self._abandoned.set()

    def clear(self) -> None:
        """Another attempt has won."""
        self.abandon()
        with self._sending:
            try:
                self._checkpoints.clear(self._origin.member)
            except StoreError as error:
                log.info("Could not remove the checkpoints of %s: %s", self.latest.attempt, error)

    def tend(self, roots: Sequence[int]) -> None:
        """To be called a few times a second."""
        seen, obstacle = self._examine(roots)
        now = time.monotonic()
        if obstacle is None:
            self._unsettled_since = math.inf
            if now >= self._due:
                self._save(seen)
            return
        self._unsettled_since = min(self._unsettled_since, now)
        if now > max(self._unsettled_since, self._due) + _WORTH_SAYING:
            self._complain(f"{obstacle}. Write a checkpoint under a name in .tmp, then rename it")

    def before_signal(self, roots: Sequence[int], patience: float) -> None:
        """Give a checkpoint that is being written the time to be finished."""
        give_up = time.monotonic() + patience
        while (found := self._examine(roots))[1] and time.monotonic() < give_up:
            time.sleep(_MOMENT)
        if not snapshots.being_written(self._directory, found[0], roots):
            self._at_signal = found[0]
        self.hurry()

    def after_exit(self, status: int, *, orderly: bool) -> None:
        """`orderly`: the program ended by itself, so it has finished what it was writing."""
        seen = self._look()
        # What has changed since a SIGTERM that it survived is its answer to that.
        answered = status >= 0 and self._at_signal not in (None, seen)
        lone = seen == self._at_signal and self._is_lone(seen)
        if orderly or answered or lone or seen == self._whole:
            self._save(seen)
        # One that is on its way has to arrive before the next attempt looks for it.
        with self._sending:
            self.abandon()

    def _look(self) -> Look:
        with self._looking:
            seen, now = snapshots.look(self._directory), time.monotonic()
            if seen != self._seen:
                self._renamed = now if seen.keys() != self._seen.keys() else self._renamed
                self._seen, self._changed = seen, now
            return seen

    def _is_lone(self, seen: Look) -> bool:
        return len(snapshots.files(seen)) == 1 and time.monotonic() >= self._renamed + QUIET

    def _examine(self, roots: Sequence[int]) -> tuple[Look, str | None]:
        """What is there, and why it may not be whole."""
        seen = self._look()
        if seen in (self._saved, self._whole):
            return seen, None
        if time.monotonic() < self._changed + QUIET:
            if not self._is_lone(seen):
                return seen, "it never stays unchanged for a second"
            time.sleep(_MOMENT)
        if name := snapshots.being_written(self._directory, seen, roots):
            return seen, f"{name} stays open for writing"
        # One that has just been killed has no file open either.
        if self._look() != seen or not any(map(procfs.memory, roots)):
            return seen, "it changes all the time"
        self._whole = seen
        return seen, None

    def _save(self, seen: Look) -> None:
        with self._sending:
            if seen == self._saved or not snapshots.files(seen) or self._abandoned.is_set():
                return
            began, written = time.monotonic(), self._changed
            try:
                self._send(seen)
            except _ReplacedError:
                return
            except AbandonedError:
                self._rewrites = True
                return
            except (StoreError, OSError) as error:
                self._due = time.monotonic() + min(_AFTER_TROUBLE, self._interval)
                self._complain(str(error))
                return
            finally:
                shutil.rmtree(self._workspace.snapshot, ignore_errors=True)
            took = time.monotonic() - began
            self._saved, self._due = seen, began + max(self._interval, _REST * took)
            self.latest = Save(self.latest.attempt, written - self._began, took)

    def _send(self, seen: Look) -> None:
        """From links to the files, so that the program may put others in their place meanwhile.

        One that writes over its files needs copies, which take room.
        """
        snapshot, names = self._workspace.snapshot, snapshots.files(seen)
        try:
            for name in names:
                (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copyfile if self._rewrites else os.link)(
                    self._directory / name, snapshot / name
                )
        except FileNotFoundError:
            raise _ReplacedError from None
        taken = snapshots.look(snapshot)
        if snapshots.look(self._directory) != seen:
            raise _ReplacedError
        self._number, self.used = self._number + 1, True
        self._checkpoints.save(
            self._origin,
            self._number,
            snapshot,
            {name: each.item for name, each in seen.items()},
            lambda: snapshots.look(snapshot) == taken,
            self._abandoned,
        )

    def _complain(self, trouble: str) -> None:
        if self.latest.trouble is None:
            log.info("Cannot save the checkpoint of %s: %s", self.latest.attempt, trouble)
            self.latest = Save(self.latest.attempt, self.latest.at, self.latest.took, trouble)
