"""Other task runners, in an environment of their own. Each round has a fresh process."""

import subprocess
import sys
import tempfile
from pathlib import Path

_HERE = Path(__file__).parent
_ENVIRONMENT = _HERE.parents[2] / "build" / "peers"
_PYTHON = _ENVIRONMENT / "bin" / "python"


def install() -> None:
    if not _PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
    requirements = _HERE / "requirements.txt"
    subprocess.run([_PYTHON, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)


def version(package: str) -> str:
    code = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))"
    return subprocess.check_output([_PYTHON, "-c", code, package], text=True).strip()


def seconds(peer: str, *arguments: int) -> float:
    """For the script `run_<peer>.py`, which prints them last."""
    command = [str(_PYTHON), str(_HERE / f"run_{peer}.py"), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as directory:
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{peer} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout.split()[-1])
