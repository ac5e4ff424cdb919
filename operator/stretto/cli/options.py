"""The options that commands share with kubectl.

Name the parameters `kubeconfig`, `context`, `namespace` and `output`: that is how a value given
before the subcommand reaches them.
"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stretto.cli import completion


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class TableFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    PARQUET = "parquet"


Kubeconfig = Annotated[
    Path | None,
    typer.Option("--kubeconfig", help="The kubeconfig file, if not $KUBECONFIG or ~/.kube/config."),
]
Context = Annotated[
    str | None, typer.Option("--context", help="The kubeconfig's context, if not the current one.")
]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="The namespace, if not the context's.")
]
Output = Annotated[Format, typer.Option("--output", "-o", help="How to print the result.")]
Files = Annotated[
    list[Path],
    typer.Option(
        "--filename",
        "-f",
        help="A YAML or JSON file, a directory of them, or - for standard input. May be repeated.",
    ),
]
StageName = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        help="A stage's or a workflow's name. If both have it, write workflow/NAME.",
        autocompletion=completion.stages,
    ),
]
States = Annotated[
    list[str] | None,
    typer.Option(
        "--state",
        metavar="STATE",
        help=f"Only members in this state: {', '.join(completion.STATES)}. May be repeated.",
        autocompletion=completion.states,
    ),
]
Members = Annotated[
    str | None,
    typer.Option("--members", metavar="INDEXES", help="Only these members, like 3,17-20."),
]
Step = Annotated[
    str | None,
    typer.Option(
        "--step",
        metavar="STEP",
        help="A workflow's step, like cycle.forecast.",
        autocompletion=completion.steps,
    ),
]
Cycle = Annotated[
    str | None,
    typer.Option(
        "--cycle",
        metavar="N",
        help="The step's cycle, from 0. In nested loops, one for each from the outside: 2.0.",
    ),
]
Wide = Annotated[
    bool, typer.Option("--wide", help="Show every column whole, even past the terminal's edge.")
]
