"""The memory and time of one large update, from files to files, beside ERT's library.

    python -m benchmarks.assimilate [--side 1000] [--members 128] [--observations 1000]

The state is one field of side × side cells, in double precision. The peer is under the GPL, so it
is installed into an environment of its own and run as another program. Every rank has one thread.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stretto.local import programs, reservoir

TARGET = 3
PEER = "iterative-ensemble-smoother==1.2.0"
STEPS = 4

# In batches and in place, as its documentation advises for a large state. It takes the taper from
# its caller, so it is given this project's, for all observations.
_PEER_UPDATE = """
import sys
from pathlib import Path
import numpy as np
from iterative_ensemble_smoother import ESMDA, LocalizedESMDA

sys.path.insert(0, sys.argv[1])
from assimilate.localization import Localization, RegularGrid

members, steps, radius = map(int, sys.argv[2:])
table = np.loadtxt("observations.csv", delimiter=",", skiprows=1, usecols=range(1, 5))
value, error, x, y = table.T
shape = np.load("ensemble/0/k.npy").shape
X, Y = np.empty((members, shape[0] * shape[1])), np.empty((len(value), members))
for i in range(members):
    X[i] = np.load(f"ensemble/{i}/k.npy").ravel()
    Y[:, i] = np.loadtxt(f"ensemble/{i}/responses.csv", delimiter=",", skiprows=1, usecols=1)
noise = np.random.default_rng(0).normal(size=Y.shape) * error[:, None]
smoother = (LocalizedESMDA if radius else ESMDA)(error**2, value, alpha=steps)
smoother.prepare_assimilation(
    Y=Y, truncation=1.0, observation_perturbations=noise - noise.mean(axis=1, keepdims=True)
)
localization = Localization(np.column_stack([x, y, x * np.nan]), (radius or 1,) * 3)
for start in range(0, X.shape[1], 2000):
    cells = range(start, min(start + 2000, X.shape[1]))
    options = {}
    if radius:
        near, weights = localization.taper(RegularGrid((1, 1, 1)).positions(shape, cells))
        taper = np.zeros((len(value), len(cells)))
        taper[near] = weights
        options["localization_callback"] = lambda gain: gain * taper.T
    batch = X[:, start : cells.stop].T
    batch[:] = smoother.assimilate_batch(X=batch, **options)
for i in range(members):
    Path(f"output/members/{i}").mkdir(parents=True)
    np.save(f"output/members/{i}/k.npy", X[i].reshape(shape))
"""


def write_case(directory: Path, side: int, members: int, observations: int) -> None:
    rng = np.random.default_rng(0)
    y, x = rng.integers(side, size=(2, observations))
    rows = (f"o{i},{rng.normal()},0.5,{x[i] + 0.5},{y[i] + 0.5}\n" for i in range(observations))
    (directory / "observations.csv").write_text("name,value,error,x,y\n" + "".join(rows))
    for index in range(members):
        (member := directory / "ensemble" / str(index)).mkdir(parents=True)
        np.save(member / "k.npy", field := rng.standard_normal((side, side)))
        rows = (f"o{i},{value}\n" for i, value in enumerate(field[y, x]))
        (member / "responses.csv").write_text("name,value\n" + "".join(rows))


def install_peer() -> Path:
    prefix = programs.cache_directory() / "peers" / PEER.replace("==", "-")
    if not (prefix / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--quiet", PEER], check=True)
        (prefix / "complete").touch()
    return prefix / "bin/python"


def measure(command: Sequence[str | Path], directory: Path) -> tuple[float, int]:
    """Seconds, and the peak resident bytes of the largest process."""
    path = os.pathsep.join([*map(str, reservoir.install()), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1000)
    parser.add_argument("--members", type=int, default=128)
    parser.add_argument("--observations", type=int, default=1000)
    args = parser.parse_args()
    size = args.side**2 * args.members * 8
    peer = [str(install_peer()), "-c", _PEER_UPDATE, str(reservoir.source_root("assimilate"))]
    update = f"assimilate --fields k --method esmda --iterations {STEPS} --output output".split()

    print(f"The ensemble takes {size / 2**20:,.0f} MiB.\n")
    print("| radius | program | time | peak memory | of the ensemble | its mean, off the peer's |")
    print("|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory(prefix="stretto-assimilate-") as scratch:
        write_case(directory := Path(scratch), args.side, args.members, args.observations)
        for radius in (0, args.side // 10):
            ours = update + (["--radius", str(radius), "--spacing", "1"] if radius else [])
            expected: NDArray[np.float64] | None = None
            for name, ranks, command in (
                ("the peer", 1, [*peer, str(args.members), str(STEPS), str(radius)]),
                ("`assimilate`", 1, ours),
                ("on 2 ranks", 2, ["mpiexec", "-n", "2", *ours]),
            ):
                seconds, peak = measure(command, directory)
                peak *= ranks
                files = directory.glob("output/members/*/k.npy")
                mean = sum(np.load(file) for file in files) / args.members
                shutil.rmtree(directory / "output")
                off = None if expected is None else float(np.abs(mean - expected).max())
                if off is None:
                    expected = mean
                else:
                    missed |= peak > TARGET * size or not off < 1e-9
                print(
                    f"| {radius or 'none'} | {name} | {seconds:.1f} s | {peak / 2**20:,.0f} MiB | "
                    f"{peak / size:.2f} | {'' if off is None else f'{off:.0e}'} |",
                    flush=True,
                )
    if missed:
        sys.exit(f"It took over {TARGET} times the ensemble's size, or differs from the peer.")


if __name__ == "__main__":
    main()
