"""What the API server keeps, and the operator's way of writing it: `controller/ledgers.py`."""

from collections import deque

from stretto.api.ledger import head_name
from stretto.core import ledger
from stretto.core.workflow import ledger as workflow_ledger

_SPACING = 0.1


class Api:
    def __init__(self, resource):
        self.resource, self.generation, self.deleted = resource, 1, False
        self.ledger, self.version = {}, 0
        self.step_heads = {}
        """By UID: each step's part of the last head that had it."""
        self.finished = None
        """The generation of which the status says that it is finished."""
        self.back = self.ledger_back = 0.0
        """Until when it answers nothing; and until when it takes no write of a ledger."""

    def write(self, uid, write, version):
        """The head's new version. None if somebody else has written it, or deleted it."""
        self.ledger |= write.chunks
        if self.deleted or version != self.version:
            return None
        self.ledger[head_name(uid)] = write.head
        self.step_heads |= {each.uid: each.head for each in write.drafts[1:]}
        self.version += 1
        return self.version


class Writer:
    def __init__(self, run):
        self.run, self.world, self._api = run, run.world, run.world.api
        self._prepare = workflow_ledger.prepare if run.world.scenario.steps else ledger.prepare
        self._version, self._held = self._api.version, -1
        self._waiting, self._busy, self._free_at = deque(), False, 0.0
        self._on_its_way = None

    def after(self, action, *arguments):
        """Act once the ledger holds the owner as it is now, and earlier actions are done."""
        revision = self.run.owner.revision
        if self._held >= revision and not self._waiting:
            action(*arguments)
            return
        self._waiting.append((revision, action, arguments))
        if not self._busy:
            self._busy = True
            self.run.at(max(self._free_at, self.world.now), self._begin)

    def _begin(self):
        world, api = self.world, self._api
        write = self._on_its_way = self._prepare(self.run.owner, world.now)
        takes = world.draw.choice([0.01, 0.01, 0.5])
        if world.happens("write lost"):
            takes += world.draw.uniform(0.1, 5)
        if world.happens("ledger away"):
            api.ledger_back = world.now + world.draw.choice([10, 40, 100])
        if world.happens("API server away"):
            api.back = max(api.back, world.now + world.draw.choice([10, 40, 100]))
        self.run.at(max(world.now + takes, api.back, api.ledger_back), self._land, write)
        self.run.may_die("killed with a write on its way")

    def abandon(self):
        """A dead operator's write may still land, even after the next has read the ledger."""
        if self._on_its_way and self.world.draw.random() < 0.6:
            self.world.later(self.world.draw.uniform(0, 1), self._land_late, self._on_its_way)

    def _land_late(self, write):
        if self._api.write(self.world.uid, write, self._version):
            self.world.note("write of a dead operator landed")

    def _land(self, write):
        self._on_its_way = None
        self._version = self._api.write(self.world.uid, write, self._version)
        if self._version is None:
            self.run.reload()
        elif self.world.happens("answer to a write lost"):
            # The same bytes are sent again, and found to be there.
            self.run.later(self.world.draw.uniform(0.1, 5), self._written, write)
        else:
            self._written(write)

    def _written(self, write):
        self.run.may_die("killed between a write and its instructions")
        write.commit()
        self._held, self._free_at = write.revision, self.world.now + _SPACING
        while self._waiting and self._waiting[0][0] <= self._held:
            _, action, arguments = self._waiting.popleft()
            action(*arguments)
        self._busy = bool(self._waiting)
        if self._busy:
            self.run.at(self._free_at, self._begin)
