import io
import sys
from typing import NamedTuple

import pytest

from stretto.cli.main import main


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def stretto(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, in an empty directory, with no cluster in reach."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("STRETTO_DEBUG", raising=False)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["stretto", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as exit:
            main()
        return Run(exit.value.code, *capsys.readouterr())

    return run
