"""Whether a command names only what exists, found out without running it."""

import argparse
import contextlib
import functools
import io
import re
import runpy
import shlex
import subprocess
import sys
import warnings
from unittest import mock

import typer

from stretto.cli.main import app
from tests.docs.pages import ROOT


def faults(text):
    """Of `stretto`, `make`, `pytest` and Python's scripts. Other programs are passed over."""
    lexer = shlex.shlex(text.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found, words = [], []
    for word in [*lexer, ";"]:
        if word in (";", "&&", "||", "|", ">", ">>"):
            found += _faults(words)
            words = []
        else:
            words.append(word)
    return found


def _faults(words):
    match [word.removeprefix(".venv/bin/") for word in words]:
        case ["sudo", *rest]:
            return _faults(rest)
        case ["stretto" | "kubectl-stretto", *rest] | ["kubectl", "stretto", *rest]:
            return list(_stretto(rest))
        case ["make", *rest]:
            return _make(tuple(rest))
        case ["pytest", *rest]:
            paths = (word for word in rest if word.startswith("tests/"))
            return [f"There is no {path}." for path in paths if not (ROOT / path).exists()]
        case ["python", "-m", module, *rest] if (ROOT / module.partition(".")[0]).is_dir():
            return _python(module, rest)
        case ["python", script, *rest] if script.endswith(".py"):
            return _python(script.removesuffix(".py").replace("/", "."), rest)
    return []


@functools.cache
def _root():
    return typer.main.get_command(app)


def _stretto(words):
    command, words = _root(), iter(words)
    for word in words:
        if word.startswith("-") and word not in ("-", "--help", "-h"):
            name, given, _ = word.partition("=")
            options = {n: each for each in command.params for n in each.opts + each.secondary_opts}
            if name not in options:
                yield f"`{command.name}` has no option {name}."
            elif not (given or options[name].is_flag):
                next(words, None)
        elif word in getattr(command, "commands", ()):
            command = command.commands[word]
        elif hasattr(command, "commands") and word.islower() and word[0] != "-":
            yield f"`{command.name}` has no command {word}."
            return


@functools.cache
def _make(words):
    rehearsal = ["make", "--dry-run", "--no-print-directory", "--old-file=.venv/installed", *words]
    done = subprocess.run(rehearsal, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        return [done.stderr.strip()]
    given = [word.partition("=")[2] for word in words if word.startswith("ARGS=")]
    if not given:
        return []
    lines = [line for line in done.stdout.splitlines() if given[0] in line]
    if not lines:
        return ["The target makes no use of ARGS."]
    return [fault for line in lines for fault in faults(line.removeprefix("nice "))]


class _Parsed(BaseException):
    pass


def _python(module, arguments):
    path = ROOT / module.replace(".", "/")
    file = path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
    if not file.exists():
        return [f"There is no module {module}."]
    if not any(word.startswith("-") for word in arguments):
        return []
    if not re.search(r"\.parse_args\(", file.read_text()):
        return [f"{module} takes no options."]
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*given):
        parse(*given)
        raise _Parsed

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        mock.patch.object(sys, "argv", [module, *arguments]),
        contextlib.redirect_stderr(io.StringIO()) as said,
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            runpy.run_module(module, run_name="__main__")
        except _Parsed:
            return []
        except SystemExit:
            pass
    return [said.getvalue().strip().rpartition("\n")[2]]
