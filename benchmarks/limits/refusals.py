"""Files that are past a limit or just at it, and a command run on them under a cap on memory."""

import io
import json
import os
import re
import resource
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

import openpyxl
import yaml

from benchmarks.limits import manifests
from benchmarks.limits.manifests import Object, axes, nested, stage, workflow
from stretto.agent.summaries import LARGEST
from stretto.api.members import MAX_LISTED, MAX_MEMBERS
from stretto.api.stage import MAX_POOLS
from stretto.api.tuning import MAX_COMBINATIONS
from stretto.api.workflow import MAX_CYCLES, MAX_LEVELS, MAX_STEPS

CAP: Final = 512 * 2**20
"""On the whole address space."""
_STORE: Final = {"volume": {"claimName": "results"}}
_SHEET: Final = "xl/worksheets/sheet1.xml"

Files = dict[str, bytes]


class Limit(NamedTuple):
    name: str
    said: str
    """What a refusal must say."""
    most: int
    files: Callable[[int], Files]
    """Of a given size. One is called manifest.yaml."""
    commands: tuple[str, ...] = ("check", "submit")

    def is_named_in(self, message: str) -> bool:
        return bool(re.search(rf"\b{self.said}\b", re.sub(r"(?<=\d),(?=\d)", "", message)))


class Outcome(NamedTuple):
    code: int
    said: str
    seconds: float


def _yaml(manifest: Object) -> Files:
    return {"manifest.yaml": yaml.dump(manifest, Dumper=yaml.CSafeDumper).encode()}


def _spliced(members: Object, written: str) -> Files:
    """YAML's own writer would take many seconds over a million values."""
    text = _yaml(stage(members))["manifest.yaml"]
    return {"manifest.yaml": text.replace(b" HERE", written.encode())}


def _listed(rows: int) -> Files:
    return _spliced({"list": "HERE"}, "".join(f"\n    - k: {row}" for row in range(rows)))


def _axis(values: int) -> Files:
    return _spliced({"grid": {"k": "HERE"}}, " " + json.dumps(list(range(values))))


def _with_table(name: str, content: bytes, **members: int) -> Files:
    return _yaml(stage({"table": {"local": name}, **members}, store=_STORE)) | {name: content}


def _csv(rows: int, **members: int) -> Files:
    lines = "".join(f'"case{row}",{row},0.25\n' for row in range(rows))
    return _with_table("cases.csv", f"name,k,porosity\n{lines}".encode(), **members)


def _xlsx(rows: int) -> Files:
    book, small, large = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.worksheets[0].append(["k"])
    book.save(small)
    cells = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c></row>' for n in range(2, rows + 2))
    with zipfile.ZipFile(small) as old, zipfile.ZipFile(large, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            part = old.read(name)
            if name == _SHEET:
                part = part.replace(b"</sheetData>", f"{cells}</sheetData>".encode())
            new.writestr(name, part, compresslevel=1)
    return _with_table("cases.xlsx", large.getvalue())


def _members(name: str, most: int, files: Callable[[int], Files]) -> Limit:
    return Limit(name, str(MAX_MEMBERS), most, files)


def _other(name: str, limit: int, most: int, manifest: Callable[[int], Object]) -> Limit:
    return Limit(name, str(limit), most, lambda size: _yaml(manifest(size)))


MEMBERS: Final = (
    _members("count", MAX_MEMBERS, lambda n: _yaml(stage({"count": n}))),
    _members("grid", 100, lambda n: _yaml(stage({"grid": axes(100, 100, n)}))),
    _members("grid × count", 100, lambda n: _yaml(stage({"grid": axes(100, 100), "count": n}))),
    _members("grid of one axis", MAX_MEMBERS, _axis),
    _members("list", MAX_LISTED, _listed),
    _members("CSV", MAX_MEMBERS, _csv),
    _members("CSV × count", MAX_MEMBERS // 2, lambda n: _csv(n, count=2)),
    _members("xlsx", MAX_MEMBERS, _xlsx),
)
POOLS: Final = _other("pools", MAX_POOLS, MAX_POOLS, manifests.on_pools)
STEPS: Final = _other("steps", MAX_STEPS, MAX_STEPS, lambda n: workflow(*manifests.in_a_row(n)))
LEVELS: Final = _other("levels", MAX_LEVELS, MAX_LEVELS, lambda n: workflow(nested(*[1] * n)))
CYCLES: Final = _other("cycles", MAX_CYCLES, MAX_CYCLES, lambda n: workflow(nested(n)))
LOOPS: Final = _other("nested loops", MAX_CYCLES, 100, lambda n: workflow(nested(n, 10, 10)))
TUNING: Final = _other("tuning", MAX_COMBINATIONS, 10, lambda n: manifests.tuned(10, 10, n))
SUMMARY: Final = Limit(
    "summary", f"{LARGEST >> 10} KiB", LARGEST, lambda n: _yaml(manifests.summary(n)), ("try",)
)
LIMITS: Final = (*MEMBERS, POOLS, STEPS, LEVELS, CYCLES, LOOPS, TUNING, SUMMARY)

ABSURD: Final = (
    _members("count of 10¹⁸", 0, lambda _: _yaml(stage({"count": 10**18}))),
    _members("grid of 10¹⁸", 0, lambda _: _yaml(stage({"grid": axes(*[10] * 18)}))),
    _members("list of 1,000,001", 0, lambda _: _listed(MAX_MEMBERS + 1)),
    _other("50,000 pools", MAX_POOLS, 0, lambda _: manifests.on_pools(50_000)),
    _other("5,000 steps", MAX_STEPS, 0, lambda _: workflow(*manifests.in_a_row(5000))),
    _other("50 levels", MAX_LEVELS, 0, lambda _: workflow(nested(*[1] * 50))),
    _other("10¹² cycles", MAX_CYCLES, 0, lambda _: workflow(nested(*[MAX_CYCLES] * 3))),
    _other("10¹⁸ combinations", MAX_COMBINATIONS, 0, lambda _: manifests.tuned(*[10] * 18)),
    SUMMARY._replace(name="summary of 10 MB", most=10**7),
)
"""Each is far past its limit with `most` + 1."""


def write(files: Files, directory: Path) -> None:
    for name, content in files.items():
        (directory / name).write_bytes(content)


def capped(command: str, directory: Path, **variables: str) -> Outcome:
    """Of the whole process, on the manifest there. No cluster is in its reach."""
    own = {"KUBECONFIG": str(directory / "no-kubeconfig"), "TMPDIR": str(directory)}
    # OpenBLAS takes address space for each core, and the cap is to hold on any machine.
    own["OPENBLAS_NUM_THREADS"] = "2"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "stretto", command, "-f", "manifest.yaml"],
        cwd=directory,
        env=os.environ | own | variables,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    return Outcome(done.returncode, done.stdout + done.stderr, time.perf_counter() - started)
