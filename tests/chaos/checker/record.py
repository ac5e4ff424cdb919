"""The observations of a run: a line of JSON each, written as they are made."""

import json
import threading
import time
import traceback
from collections import defaultdict
from types import SimpleNamespace


class Record:
    def __init__(self, path):
        self._file = path.open("a", buffering=1)
        self._lock = threading.Lock()
        self.over = threading.Event()

    def note(self, kind, **facts):
        with self._lock:
            self._file.write(json.dumps({"kind": kind, "time": time.time()} | facts) + "\n")

    def start(self, work, *arguments):
        """Run it in a thread. If it dies the run fails, since silence would look like success."""

        def run():
            try:
                work(*arguments)
            except Exception:
                if not self.over.is_set():
                    self.note("blind", cause=traceback.format_exc())

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def by_kind(observations):
    kinds = defaultdict(list)
    for each in observations:
        kinds[each["kind"]].append(SimpleNamespace(**each))
    return kinds
