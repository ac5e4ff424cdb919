"""`stretto check`: validate manifests without a cluster."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from stretto.cli import options
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.manifests.reading import Manifests, Problem
    from stretto.manifests.stages import LoadedStage
    from stretto.manifests.workflows import LoadedWorkflow


StandIn = Annotated[
    list[Path] | None,
    typer.Option(
        "--table",
        metavar="[STEP=]FILE",
        help="A copy of a table that is only in the cluster, or that a step will write.",
    ),
]


class Mark(StrEnum):
    POINT = "Point"
    COMMA = "Comma"


def check(
    files: Annotated[list[Path] | None, *get_args(options.Files)[1:]] = None,
    table: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="[STEP=]FILE",
            help="A CSV, TSV or xlsx file. Alone, its members are printed as JSON. With -f, it "
            "stands for a table that is in the cluster, or that a step will write.",
        ),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The table's sheet, if not the first.")] = None,
    decimal: Annotated[
        Mark | None,
        typer.Option(case_sensitive=False, help="The table's decimal mark, if that is in doubt."),
    ] = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Validate manifests, or print the members that a table gives, without a cluster.

    Local tables and inputs are checked too, as are ConfigMaps and WorkerPools that are among the
    files. Exits 1 if anything would be refused; a warning does not count.
    """
    if files and (sheet or decimal):
        raise StrettoError("With -f, give the sheet and the decimal mark in members.table.")
    if files:
        _check_manifests(files, table or [], output)
    elif table:
        _print_table(table[-1], sheet, decimal)
    else:
        raise StrettoError("Name a manifest with -f, or a table with --table.")


def _print_table(file: Path, sheet: str | None, decimal: Mark | None) -> None:
    from stretto.parameters import tables
    from stretto.parameters.table import MAX_BYTES, TableError

    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    try:
        table = tables.read(
            content, str(file), sheet=sheet, decimal=decimal.value if decimal else None
        )
    except TableError as error:
        raise StrettoError(str(error)) from None
    for index in range(len(table.rows)):
        sys.stdout.write(f"{',' if index else '['}\n  {json.dumps(table.row(index))}")
    print("\n]")


def _check_manifests(files: list[Path], tables: list[Path], output: options.Format) -> None:
    from stretto.api.pool import WorkerPool
    from stretto.api.stage import EnsembleStage
    from stretto.api.workflow import EnsembleWorkflow
    from stretto.manifests import reading, stages, workflows
    from stretto.simulator.world import World

    found = reading.scan(files, [EnsembleStage, EnsembleWorkflow, WorkerPool, World])
    # A scenario's World has its fields checked, but is not an object that a cluster would get.
    found.documents = [d for d in found.documents if not isinstance(d.resource, World)]
    if not found.documents and not found.problems:
        names = ", ".join(map(str, files))
        raise StrettoError(f"There is no EnsembleStage or WorkerPool in {names}, nor a workflow.")
    loaded, problems = stages.examine(found, table=tables[-1] if tables else None)
    flows, of_flows = workflows.examine(found, tables)
    problems = found.problems + problems + of_flows
    valid = all(problem.warning for problem in problems)
    if output is options.Format.JSON:
        print(json.dumps({"valid": valid} | _as_json(found, problems), indent=2))
    else:
        if problems:
            print(reading.listing(problems), file=sys.stderr)
        if valid:
            print(_verdict(found, loaded, flows))
    raise typer.Exit(0 if valid else 1)


def _as_json(found: "Manifests", problems: list["Problem"]) -> dict[str, object]:
    from stretto.manifests.explanations import dotted

    return {
        "problems": [
            {
                "file": problem.file,
                "line": problem.line,
                "path": dotted(problem.path),
                "severity": "warning" if problem.warning else "error",
                "message": problem.message,
            }
            for problem in problems
        ],
        "objects": [
            {"kind": item.kind, "name": item.metadata.name, "spec": item.spec.manifest()}
            for item in (document.resource for document in found.documents)
        ],
    }


def _verdict(found: "Manifests", loaded: "list[LoadedStage]", flows: "list[LoadedWorkflow]") -> str:
    from stretto.api.pool import WorkerPool

    lines = []
    for document in found.documents:
        lines.append(f"{document.resource.kind} {document.resource.metadata.name} is valid.")
        lines += [line for each in flows if each.document is document for line in _outline(each)]
    for stage in loaded:
        name, design = stage.resource.metadata.name, stage.design
        if stage.resource.spec.pools and not found.of(WorkerPool):
            lines.append(f"Not checked: the pools that {name} names. Add their file with -f.")
        if design is None:
            lines.append(f"Not checked: the table of {name} and its {{{{ names }}}}. Give --table.")
        elif design.names:
            shown = _some(design.names)
            lines.append(f"{name} has {design.total:,} members, with the parameters {shown}.")
    for workflow in flows:
        named = any(step.resource.spec.pools for step in workflow.steps.values())
        if named and not found.of(WorkerPool):
            name = workflow.resource.metadata.name
            lines.append(f"Not checked: the pools that {name} names. Add their file with -f.")
    if others := Counter(found.passed_over):
        lines.append(f"Not checked: {', '.join(f'{n} {kind}' for kind, n in others.items())}.")
    return "\n".join(lines)


def _outline(workflow: "LoadedWorkflow") -> list[str]:
    """The order that was understood, which taking a step's outputs adds to."""
    lines, unchecked = [], []
    for node in list(workflow.root.walk())[1:]:
        facts, step = [], workflow.steps.get(node)
        if step and (design := step.design):
            facts.append(f"{design.total:,} member{'s' * (design.total != 1)}")
            facts += [f"parameters {_some(design.names)}"] * bool(design.names)
        elif step:
            facts.append("members from a table")
            unchecked.append(
                f"Not checked: the table of {node.path} and its {{{{ names }}}}. "
                f"Give --table {node.path}=FILE."
            )
        if node.repeat:
            times, until = node.repeat.times, f" until {node.until.text}" if node.until else ""
            facts.append(f"{'up to ' * bool(until)}{times:,} cycles{until}" if times else until[1:])
        facts += [f"after {_some([other.name for other in node.needs])}"] * bool(node.needs)
        facts += [f"after each of {node.each.name}"] if node.each else []
        facts += [f"when {node.when.text}"] if node.when else []
        said = " ".join("; ".join(facts).split())
        lines.append(f"{'  ' * (len(node.chain()) - 1)}{node.name}: {said}".rstrip())
    return lines + unchecked


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + ", …" * (len(names) > 12)
