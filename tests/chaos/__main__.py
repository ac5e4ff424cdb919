"""`make chaos`: see docs/chaos.md."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

from tests.chaos import snapshot
from tests.chaos.breakages import BREAKAGES
from tests.chaos.checker import record
from tests.chaos.checker.verdict import Verdict

# Of the faults that are due, this share must find a victim.
_STRUCK = 0.75
_SHOWN = 5


def _options():
    parser = argparse.ArgumentParser(prog="make chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="default: a random one")
    add("--minutes", type=float, default=15, help="of faults; default: 15")
    add("--spacing", type=float, default=9, help="mean seconds between faults; default: 9")
    add("--size", type=int, help="about the minutes that a stage takes; default: 1 to 3")
    add("--patience", type=float, default=600, help="seconds for the last work; default: 600")
    add("--break", dest="bugs", choices=BREAKAGES, nargs="+", default=[], help="bugs to put in")
    add("--uncommitted", action="store_true", help="run the working tree, and not HEAD")
    add("--keep", action="store_true", help="keep the files of a run that passes too")
    add("--judge", type=Path, metavar="DIR", help="only judge a run that was kept")
    return parser.parse_args()


def _run(options, directory):
    product = directory / "product"
    version = snapshot.take(product, uncommitted=options.uncommitted)
    for name in options.bugs:
        BREAKAGES[name].apply(product / "operator")
    programs = snapshot.use(product)
    # Only now, so that the cluster too is the copy's.
    from tests.chaos.run import run

    print(f"Seed {options.seed}, on {version}, in {directory}.", flush=True)
    notes = record.Record(directory / "observations.jsonl")
    least = int(_STRUCK * 60 * options.minutes / options.spacing)
    notes.note("begin", seed=options.seed, least_faults=least, breakages=options.bugs)
    run(directory, product / "charts" / "stretto", programs, options, notes)


def _timeline(faults):
    for fault in faults:
        when = datetime.fromtimestamp(fault.time).strftime("%T.%f")[:-3]
        lasting = f" for {fault.seconds:.1f} s" if fault.seconds else ""
        yield f"{when} {fault.how} {fault.target} {getattr(fault, 'victim', '')}".strip() + lasting


def _judge(directory):
    observations = record.read(directory / "observations.jsonl")
    seen, verdict = record.by_kind(observations), Verdict(observations)
    (directory / "faults.txt").write_text("".join(f"{x}\n" for x in _timeline(seen["fault"])))
    for name, line in verdict.summary().items():
        print(f"{name:10}{line}")
    counts = Counter()
    for word, how in verdict.violations:
        counts[word] += 1
        if counts[word] <= _SHOWN:
            print(f"VIOLATION {word}: {how}")
    [begin] = seen["begin"]
    found = ", ".join(f"{word} {count}" for word, count in counts.items())
    print(f"Seed {begin.seed} " + (f"FAILED: {found}." if counts else "passed."))
    for name in begin.breakages:
        caught = BREAKAGES[name].caught_as in counts
        print(f"The breakage {name} was {'caught' if caught else 'NOT caught'}.")
    return not counts


def main():
    options = _options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    directory = options.judge or Path(tempfile.mkdtemp(prefix=f"chaos-{options.seed}-")).resolve()
    if not options.judge:
        _run(options, directory)
    passed = _judge(directory)
    if passed and not (options.keep or options.judge):
        shutil.rmtree(directory)
    else:
        print(f"faults.txt, observations.jsonl and cluster/logs are in {directory}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
