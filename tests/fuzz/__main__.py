"""Fuzzes Stretto's own parsers with Atheris, one process for each target."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import stretto
from tests.fuzz.planted import BUGS

ROOT = Path(__file__).parents[2]
TARGETS = sorted(path.stem for path in (Path(__file__).parent / "targets").glob("*.py"))


def fuzz(name, seconds, directory, variables=None):
    """A line about the run, and the file of the input that broke the target, if one did."""
    directory.mkdir(parents=True, exist_ok=True)
    log = directory / "log"
    with log.open("wb") as file:
        done = subprocess.run(
            [sys.executable, "-m", "tests.fuzz.engine", name, directory, str(seconds)],
            cwd=ROOT,
            env=os.environ | (variables or {}),
            stdout=file,
            stderr=file,
        )
    text = log.read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", text)
    finding = re.search(r"Test unit written to (.*)", text)
    if not runs or (done.returncode and not finding):
        sys.exit(f"{text[-3000:]}\nThe fuzzer could not run {name}. Its log is {log}.")
    return f"{name}: {int(runs[1]):,} inputs", finding and finding[1]


def search(name, seconds):
    directory = ROOT / "build/fuzz" / name
    line, finding = fuzz(name, seconds, directory)
    advice = f"FAILED. See {directory / 'log'}; --replay {finding} {name} repeats it"
    print(f"{line}, {advice if finding else 'nothing found'}", flush=True)
    return not finding


def finds_planted_bug(name, seconds):
    """In a copy of the package, and from the seeds alone."""
    file, right, wrong = BUGS[name]
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(stretto.__path__[0], Path(scratch, "stretto"))
        source = (copy / file).read_text()
        if right not in source:
            sys.exit(f"{file} no longer holds {right!r}. Update tests/fuzz/planted.py.")
        (copy / file).write_text(source.replace(right, wrong))
        line, finding = fuzz(name, seconds, Path(scratch, "run"), {"PYTHONPATH": scratch})
        if finding:
            # If the sound code fails on it too, something else was found.
            replay(name, Path(finding))
    print(f"{line}, the bug planted in {file} was {'found' if finding else 'MISSED'}", flush=True)
    return bool(finding)


def replay(name, file):
    import_module(f"tests.fuzz.targets.{name}").check(file.read_bytes())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--seconds", type=int, default=30, help="for each target (default: 30)")
    parser.add_argument("--planted", action="store_true", help="see that each finds a known bug")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="check this one input")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}. Choose from {', '.join(TARGETS)}")
    names = options.targets or TARGETS
    if options.replay:
        for name in names:
            replay(name, options.replay)
        return
    run = finds_planted_bug if options.planted else search
    passed = [run(name, options.seconds) for name in names]
    sys.exit(not all(passed))


main()
