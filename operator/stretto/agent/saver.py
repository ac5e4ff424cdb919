"""Copies a member's checkpoint to the store, at moments when it is whole.

A program does not say when that is. It is taken to be when no file of it is open for writing, and
none has changed for a second. A lone file needs only a moment's peace.
"""

import logging
import math
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Final

from stretto.agent import procfs, snapshots
from stretto.agent.processes import Process
from stretto.agent.renames import Renames
from stretto.agent.snapshots import Look
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import AttemptId, Save
from stretto.store.checkpoints import AbandonedError, Checkpoints, Reach, Snapshot
from stretto.store.interface import Origin, StoreError

QUIET: Final = 1.0
_MOMENT: Final = 0.05
# The first copy comes early: it shows that members save, and what that costs.
_FIRST: Final = 5.0
# Copying takes at most one part in this many of the time.
_REST: Final = 10
_AFTER_TROUBLE: Final = 5.0
_WORTH_SAYING: Final = 60.0
# A shell reports a signal as this plus its number.
_BY_SIGNAL: Final = 128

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
        self._rested = self._began
        self._inherited, self._replaced = Reach(), frozenset[str]()
        self._seen, self._saved = Look(), Look()
        self._whole: Look | None = None
        self._unsettled_since = math.inf
        self._at_signal: Look | None = None
        """What was there when it was told to stop, unless it was writing to that."""
        self._renames: Renames | None = None
        self._rewrites = False
        self._number = 0
        self._looking, self._sending = threading.Lock(), threading.Lock()
        self._abandoned = threading.Event()

    def restore(self, stopped: threading.Event) -> None:
        empty = self._workspace.empty_checkpoint
        empty()
        if found := self._checkpoints.restore(self._origin, self._directory, empty, stopped):
            self._inherited, self._replaced = found.reach, found.replaced
            self.resumed_from = found.name if any(self._directory.iterdir()) else None
        self._seen = self._saved = snapshots.look(self._directory)

    def hurry(self) -> None:
        self._due = min(self._due, self._rested)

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
            if now >= self._due and snapshots.files(seen):
                self._save(seen, self._send)
            return
        if now >= self._due and self._is_lone(seen):
            self._save(seen, self._send_once_replaced)
        self._unsettled_since = min(self._unsettled_since, now)
        if now > max(self._unsettled_since, self._due) + _WORTH_SAYING:
            self._complain(f"{obstacle}. Write a checkpoint under a name in .tmp, then rename it")

    def before_signal(self, roots: Sequence[int], patience: float) -> None:
        """Give a checkpoint that is being written the time to be finished."""
        give_up = time.monotonic() + patience
        self._renames = self._renames or Renames(self._directory)
        self.hurry()
        while (found := self._examine(roots))[1] and time.monotonic() < give_up:
            time.sleep(_MOMENT)
        if not self._being_written(found[0], roots):
            self._at_signal = found[0]

    def after_exit(self, process: Process, *, launcher: bool) -> None:
        seen = self._look()
        if snapshots.one_of(process.cut_short, self._directory, seen):
            whole = False
        elif process.signalled:
            whole = bool(snapshots.files(seen)) and self._outlasted_signal(process, seen, launcher)
        else:
            whole = self._was_finished(process.status.result(), seen, launcher=launcher)
        if whole or (seen == self._whole and snapshots.files(seen)):
            self._save(seen, self._send)
        # One that is on its way has to arrive before the next attempt looks for it.
        with self._sending:
            self.abandon()

    def _was_finished(self, status: int, seen: Look, *, launcher: bool) -> bool:
        """A launcher kills the other ranks when one fails, and a script may outlive its writer."""
        if status == 0:
            return True
        plain = 0 < status < _BY_SIGNAL and not launcher
        return plain and not snapshots.shrunk(self._whole or self._saved, seen)

    def _outlasted_signal(self, process: Process, seen: Look, launcher: bool) -> bool:
        if self._at_signal is None or self._renames is None:
            return False
        if seen == self._at_signal:
            return self._is_lone(seen)
        # What has changed since is its answer. One rename is whole, however the program ended.
        changed, status = snapshots.changed(self._at_signal, seen), process.status.result()
        if len(changed) == 1 and changed <= self._renames.finish():
            return True
        # A launcher exits in good order after killing its ranks.
        killed = process.killed or status == _BY_SIGNAL + signal.SIGKILL or (launcher and status)
        return process.answered and not killed

    def _being_written(self, seen: Look, roots: Sequence[int]) -> str | None:
        return snapshots.one_of(procfs.being_written(roots), self._directory, seen)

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
        if name := self._being_written(seen, roots):
            return seen, f"{name} stays open for writing"
        # One that has just been killed has no file open either.
        if self._look() != seen or not any(map(procfs.memory, roots)):
            return seen, "it changes all the time"
        self._whole = seen
        return seen, None

    def _save(self, seen: Look, send: Callable[[Look], Look]) -> None:
        with self._sending:
            if seen == self._saved or self._abandoned.is_set():
                return
            if not (snapshots.files(seen) or snapshots.files(self._saved)):
                return
            began, written = time.monotonic(), self._changed
            try:
                seen = send(seen)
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
            self._saved, self._rested = seen, began + _REST * took
            self._due, self._unsettled_since = max(began + self._interval, self._rested), math.inf
            self.latest = Save(self.latest.attempt, written - self._began, took)

    def _send(self, seen: Look) -> Look:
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
        return self._upload(seen, taken)

    def _send_once_replaced(self, seen: Look) -> Look:
        """A lone file that never rests is finished once another has taken its place."""
        snapshot, (name,) = self._workspace.snapshot, snapshots.files(seen)
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(self._directory / name, snapshot / name)
        except FileNotFoundError:
            raise _ReplacedError from None
        time.sleep(_MOMENT)
        there, taken = snapshots.look(self._directory), snapshots.look(snapshot)
        if name not in there or there[name].inode == taken[name].inode:
            raise _ReplacedError
        return self._upload(seen | {name: taken[name]}, taken)

    def _upload(self, seen: Look, taken: Look) -> Look:
        snapshot, inherited = self._workspace.snapshot, self._inherited
        reach = Reach(
            max(inherited.progress, self._workspace.progress() or 0.0),
            inherited.seconds + max(self._changed - self._began, 0.001),
        )
        self._number, self.used = self._number + 1, True
        self._checkpoints.save(
            self._origin,
            self._number,
            Snapshot(snapshot, {name: each.item for name, each in seen.items()}, reach),
            lambda: snapshots.look(snapshot) == taken,
            self._abandoned,
        )
        self._checkpoints.prune(self._origin, self._replaced)
        return seen

    def _complain(self, trouble: str) -> None:
        if self.latest.trouble is None:
            log.info("Cannot save the checkpoint of %s: %s", self.latest.attempt, trouble)
            self.latest = Save(self.latest.attempt, self.latest.at, self.latest.took, trouble)
