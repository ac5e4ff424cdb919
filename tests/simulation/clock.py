"""Virtual time, and the one source of chance that a schedule has."""

import heapq
import itertools
from collections import Counter


class Clock:
    def __init__(self, draw, rates, calm, *, tracing):
        self.draw, self.rates, self.calm, self.tracing = draw, rates, calm, tracing
        self.now, self.agenda, self._order = 0.0, [], itertools.count()
        self.counts = Counter()

    def at(self, time, action, *arguments):
        heapq.heappush(self.agenda, (time, next(self._order), action, arguments))

    def later(self, delay, action, *arguments):
        heapq.heappush(self.agenda, (self.now + delay, next(self._order), action, arguments))

    def happens(self, fault):
        """Whether the fault strikes at this opportunity. None does once it is calm."""
        if fault in self.rates and self.now < self.calm and self.draw.random() < self.rates[fault]:
            self.note(fault)
            return True
        return False

    def note(self, what, *details):
        """Count a fault, or a state that is worth reaching."""
        self.counts[what] += 1
        self.trace("!", what, *details)

    def trace(self, *words):
        if self.tracing:
            print(f"{self.now:9.3f}", *words)
