"""Types a walk's commands into one bash, as they are written, in a network of its own."""

import itertools
import re
import shlex
import subprocess
from typing import NamedTuple

from tests import network
from tests.docs import checkout, exceptions, pages
from tests.docs.walks import HELM_FLAGS

_FIGURE = re.compile(r"(?<![\w-])(?:[<>]?(?:\d[\d.]*(?:[dhmsB%]|[KMG]i)?)+|-)(?![\w-])")


class Step(NamedTuple):
    place: str
    text: str
    code: int = 0
    shown: str | None = None
    written: bool = True
    """Whether it is the page's own. Of any other, each line must succeed."""


def steps(walk):
    found = [Step("the start", walk.start, written=False)] if walk.start else []
    unused = {*walk.before, *walk.after, *walk.failing}
    for step in _written(list(walk.blocks())):
        keys = [key for key in unused if step.text.startswith(key)]
        unused -= set(keys)
        before, after = (
            [Step(f"{word} {step.place}", own[key], written=False) for key in keys if key in own]
            for word, own in (("before", walk.before), ("after", walk.after))
        )
        found += [*before, step._replace(code=int(any(k in walk.failing for k in keys))), *after]
    assert not unused, f"No command of {walk.parts} starts with {unused}."
    return found


def _written(blocks):
    for block in blocks:
        if block.file:
            text = f"printf %s {shlex.quote(block.text)} > {block.file}"
            yield Step(str(block), text)
        elif block.language == "python":
            # A page's blocks are one program.
            parts = [
                each for each in blocks if (each.page, each.language) == (block.page, "python")
            ]
            if block == parts[-1]:
                program = "".join(each.text for each in parts)
                yield Step(str(block), f"python -c {shlex.quote(program)}")
        elif block.language in ("sh", "console") and block != HELM_FLAGS:
            for command in pages.commands(block):
                if not exceptions.excuse(command):
                    yield Step(str(block), command.text, shown=command.shown)


def follow(walk, directory, timeout):
    """Prints all that happened, and returns what went wrong. It goes on after a failure."""
    copy, variables = checkout.prepare(directory, walk.needs)
    transcript, todo = directory / "transcript", steps(walk)
    transcript.mkdir()
    script = directory / "walk.sh"
    script.write_text("set -o pipefail\n" + "".join(itertools.starmap(_typed, enumerate(todo))))
    try:
        subprocess.run(
            [*network.enclosure(), "bash", script],
            cwd=copy,
            env=variables | {"TRANSCRIPT": str(transcript)},
            stdin=subprocess.DEVNULL,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        print(f"Stopped after {timeout} s.")
    return [
        f"{step.place}: {step.text.strip()}: {fault}"
        for index, step in enumerate(todo)
        if (fault := _judge(step, transcript / str(index)))
    ]


def _typed(index, step):
    file = f"$TRANSCRIPT/{index}"
    run = f"{{\n{step.text}\n}} > {file}.out 2>&1"
    if step.written:
        return f"{run}\necho $? $SECONDS > {file}.end\nSAID={file}.out\n"
    # Not `set -e`, which would end the shell, nor a subshell, which would lose the variables.
    return (
        f"failed=0; trap 'failed=1' ERR\n{run}\n"
        f"echo $(($? || failed)) $SECONDS > {file}.end; trap - ERR\n"
    )


def _judge(step, file):
    output, end = file.with_suffix(".out"), file.with_suffix(".end")
    said = output.read_text(errors="replace") if output.exists() else ""
    print(f"\n[{step.place}] $ {step.text.strip()}\n{said[-4000:]}", end="")
    if not end.exists():
        return "it did not end" if output.exists() else "it was not reached"
    code, seconds = map(int, end.read_text().split())
    print(f"[exit {code}, at {seconds} s]")
    if code != step.code:
        return f"it exited with {code}"
    if step.shown and not resembles(said, step.shown):
        return "the page shows other output"
    return None


def resembles(said, shown):
    """Figures may differ, as may the number of rows that differ only in those.

    `...` stands for any text.
    """

    def wording(text):
        lines = (" ".join(_FIGURE.sub("#", line).split()) for line in text.strip().splitlines())
        return "\n".join(line for line, _ in itertools.groupby(lines))

    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.|…", wording(shown))))
    return bool(re.fullmatch(pattern, wording(said), re.DOTALL))
