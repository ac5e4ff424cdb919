"""Runs one target under Atheris: `python -m tests.fuzz.engine TARGET DIRECTORY SECONDS`.

A target has `seeds()`, `WORDS` to splice into them, and `check(data)`, which raises on a bug.
"""

import hashlib
import random
import re
import sys
import time
from importlib import import_module
from pathlib import Path

import atheris

LONGEST_INPUT = 8192
# Of the processor's time, so that a busy machine fails nothing. libFuzzer's own ends a hang.
SLOWEST = 2.0
HANG = 60
MOST_MEGABYTES = 512
VALUE = re.compile(rb"[-+.\w]+")


def mutator(words):
    """Most changes to bytes only break JSON or XML, so every other one replaces a whole value."""

    def mutate(data, longest, seed):
        chance = random.Random(seed)
        values = list(VALUE.finditer(data))
        if not values or chance.random() < 0.5:
            return atheris.Mutate(data, longest)
        old = chance.choice(values)
        new = chance.choice([chance.choice(words).encode(), chance.choice(values)[0]])
        return (data[: old.start()] + new + data[old.end() :])[:longest]

    return mutate


def main(name, directory, seconds):
    with atheris.instrument_imports(include=["stretto"]):
        target = import_module(f"tests.fuzz.targets.{name}")
    corpus, words = Path(directory, "corpus"), Path(directory, "words")
    corpus.mkdir(exist_ok=True)
    for seed in target.seeds():
        # One that fails would pass for a finding of the fuzzer's.
        target.check(seed)
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
    words.write_text("".join(f'"{each}"\n' for each in escaped))

    def check(data):
        began = time.process_time()
        target.check(data)
        took = time.process_time() - began
        assert took < SLOWEST, f"{len(data)} bytes took {took:.1f} s"

    flags = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT,
        "timeout": HANG,
        "rss_limit_mb": MOST_MEGABYTES,
        "dict": words,
        "artifact_prefix": f"{directory}/",
        "print_final_stats": 1,
    }
    arguments = [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, check, custom_mutator=mutator(target.WORDS))
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
