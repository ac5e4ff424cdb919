"""Keeps a few stages and workflows going, and notes what their statuses say."""

import contextlib
import itertools
import time

from tests.chaos import workload
from tests.chaos.api import STRETTO, Away, Refused

AT_ONCE = 5
_MARKET_SECONDS = 30


class User:
    def __init__(self, api, stores, exporter, attempts, random, record):
        self._api, self._stores, self._exporter = api, stores, exporter
        self._attempts, self._random, self._record = attempts, random, record
        self._paths, self._noted = {}, {}
        self.live = set()
        self.submitting = True

    def run(self, size):
        stream, moved = self._stream(size), 0
        while not self._record.over.wait(1):
            if time.monotonic() > moved + _MARKET_SECONDS:
                self._exporter.update(workload.market(self._random))
                moved = time.monotonic()
            if self.submitting and len(self.live) < AT_ONCE:
                self._submit(*next(stream))
            # An API server that has just started may refuse what it will soon know of.
            with contextlib.suppress(Away, Refused):
                for name in sorted(self.live):
                    self._look(name)

    def audit(self):
        """Read every status once more."""
        for name in self._paths:
            self._look(name)

    def note_attempts(self):
        lines = [line.split() for line in self._attempts.read_text().splitlines()]
        finished = {words[1] for words in lines if words[0] == "finished"}
        for _, nonce, member, resumed, *inputs in (w for w in lines if w[0] == "started"):
            facts = {"member": member, "inputs": inputs, "finished": nonce in finished}
            self._record.note(
                "attempt", nonce=nonce, resumed=None if resumed == "-" else resumed, **facts
            )

    def _stream(self, size):
        """Every sort in turn, in a new order each round, and on the other store than last time."""
        numbers, sorts = itertools.count(), list(enumerate(workload.Author.SORTS))
        for turn in itertools.count(self._random.randrange(2)):
            for index, sort in self._random.sample(sorts, len(sorts)):
                name = f"{sort.__name__}-{next(numbers)}"
                work = sort(workload.Author(name, self._attempts, self._random, size))
                work.spec["store"] = self._stores[(turn + index) % 2]
                yield name, work

    def _submit(self, name, work):
        path = f"{STRETTO}/namespaces/default/{work.kind.lower()}s"
        manifest = {"apiVersion": "stretto.dev/v1alpha1", "kind": work.kind, "spec": work.spec}
        self.live.add(name)
        self._paths[name] = f"{path}/{name}"
        due = {"runs": work.runs, "doomed": work.doomed, "phase": work.phase}
        self._record.note("submitted", name=name, budget=work.spec.get("budget"), **due)
        while not self._record.over.is_set():
            try:
                self._api.ask("POST", path, manifest | {"metadata": {"name": name}})
                return
            except Refused as error:
                if error.status == 409:
                    return
                if error.status not in (403, 404):
                    raise
            except Away:
                pass
            self._record.over.wait(0.5)

    def _look(self, name):
        found = self._api.ask("GET", self._paths[name])
        status, pools = found.get("status", {}), found["spec"]["pools"]
        if status != self._noted.get(name):
            self._noted[name] = status
            self._record.note("status", name=name, status=status)
        holding = {
            each["type"] for each in status.get("conditions", []) if each["status"] == "True"
        }
        if status.get("phase") in ("Succeeded", "Failed"):
            self.live.discard(name)
        elif "BudgetExhausted" in holding and not status.get("workers") and "free" not in pools:
            self._api.ask("PATCH", self._paths[name], {"spec": {"pools": [*pools, "free"]}})
            self._record.note("exhausted", name=name)
