"""A copy of the product for one run, which edits cannot reach and a breakage may spoil."""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PARTS = ("operator", "charts")


def take(directory, *, uncommitted):
    """Returns the name of what was copied."""
    directory.mkdir()
    if uncommitted or not (ROOT / ".git").exists():
        for part in _PARTS:
            shutil.copytree(ROOT / part, directory / part)
        return "the working tree"
    commit = _git("rev-parse", "--short", "HEAD").decode().strip()
    subprocess.run(["tar", "-xC", directory], input=_git("archive", commit, *_PARTS), check=True)
    return commit


def use(directory):
    """Make it the `stretto` of this process and of all below. Returns the pods' first PATH."""
    source = directory / "operator"
    compileall.compile_dir(source, quiet=1)
    sys.path.insert(0, str(source))
    os.environ["PYTHONPATH"] = str(source)
    import stretto

    assert Path(stretto.__file__).is_relative_to(source), "stretto was imported too early"
    # A pod inherits no variable. Its init container copies the agent from wherever this finds it.
    agent = directory / "bin" / "stretto-agent"
    agent.parent.mkdir()
    command = [sys.executable, "-Pc", "from stretto.agent.main import main; main()"]
    agent.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(source))} exec {shlex.join(command)} "$@"\n'
    )
    agent.chmod(0o755)
    return agent.parent


def _git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, check=True).stdout
