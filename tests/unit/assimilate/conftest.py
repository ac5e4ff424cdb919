import csv
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from stretto.local.reservoir import install


@dataclass
class Result:
    directory: Path
    code: int
    stdout: str
    stderr: str

    @property
    def summary(self):
        return json.loads(self.stdout.splitlines()[-1])

    def table(self, name):
        with (self.directory / name).open() as file:
            return list(csv.DictReader(file))

    def field(self, name):
        members = [self.directory / "members" / row["source"] for row in self.table("members.csv")]
        return np.array([np.load(member / "state.npz")[name] for member in members])

    def parameter(self, name):
        return np.array([float(row[name]) for row in self.table("members.csv")])


class Case:
    """Members with a field `k` and a parameter `a`. The responses are two cells, and `a`."""

    def __init__(self, directory, count=13):
        self.directory = directory
        rng = np.random.default_rng(1)
        self.k, self.a = np.exp(rng.normal(size=(count, 5, 7))), rng.uniform(0, 1, count)
        for index, (k, a) in enumerate(zip(self.k, self.a, strict=True)):
            (member := self.member(index)).mkdir(parents=True)
            np.savez(member / "state.npz", k=k, day=30.0)
            (member / "parameters.json").write_text(json.dumps({"a": str(a), "rock": "sand"}))
            (member / "responses.csv").write_text(
                f"name,time,value\nwest,10.0,{np.log(k[0, 0])}\nwest,20.0,{np.log(k[0, 1])}\n"
                f"gauge,20.0,{a}\n"
            )
        self.observe("west,10,1.0,0.3,0.5,0.5", "west,20,0.5,0.3,1.5,0.5", "gauge,20,0.8,0.1,0,0")
        self._runs = 0

    def member(self, index):
        return self.directory / "ensemble" / str(index)

    def observe(self, *rows):
        lines = ["name,time,value,error,x,y", *rows, ""]
        (self.directory / "observations.csv").write_text("\n".join(lines))

    def run(self, options="", ranks=1, check=True, **variables):
        self._runs += 1
        output = self.directory / f"output{self._runs}"
        launcher = f"mpiexec -n {ranks}" if ranks > 1 else ""
        line = f"{launcher} assimilate --fields k --parameters a --log k {options} --output"
        path = os.pathsep.join([*map(str, install()), os.environ["PATH"]])
        done = subprocess.run(
            [*line.split(), output],
            cwd=self.directory,
            env={"PATH": path, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or (done.returncode, done.stderr) == (0, "")
        return Result(output, done.returncode, done.stdout, done.stderr)


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path)
