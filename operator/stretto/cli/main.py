"""The command's entry point.

Every command's module is imported for `--help`, so each imports what is heavy inside its function.
"""

import os
import sys
from typing import Annotated, NoReturn

import typer

from stretto.cli import (
    check,
    cluster,
    completion,
    logs,
    members,
    operator,
    options,
    plan,
    report,
    results,
    retry,
    simulate,
    submit,
    terminal,
    trial,
    watch,
)
from stretto.cli.demo import command as demo
from stretto.errors import StrettoError
from stretto.local.errors import LocalError

app = typer.Typer(
    name="stretto",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Plain help and errors: they are quicker, and a path in one is never wrapped or boxed.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
app.add_typer(demo.app, name="demo")
app.command()(check.check)
app.command("try")(trial.try_member)
app.command()(plan.plan)
app.command()(simulate.simulate)
app.command()(submit.submit)
app.command()(watch.watch)
app.command()(members.members)
app.command()(logs.logs)
app.command()(results.results)
app.command()(retry.retry)
app.command()(report.report)
app.command()(operator.operator)
app.command()(completion.completion)
app.add_typer(cluster.app, name="cluster")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stretto {version('stretto')}")
        raise typer.Exit


@app.callback()
def _root(
    invocation: typer.Context,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: Annotated[
        options.TableFormat | None,
        typer.Option("--output", "-o", help="How to print; csv and parquet are for results."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Run ensembles of simulations on Kubernetes, by a deadline and at the least cost."""
    given = {"kubeconfig": kubeconfig, "context": context, "namespace": namespace, "output": output}
    defaults = {name: str(value) for name, value in given.items() if value is not None}
    invocation.default_map = {str(invocation.invoked_subcommand): defaults}


def main() -> None:
    try:
        app()
    except KeyboardInterrupt:
        sys.exit(130)
    except (StrettoError, LocalError) as error:
        _fail(str(error))
    except Exception as error:
        if os.environ.get("STRETTO_DEBUG"):
            raise
        if isinstance(error, OSError) and error.filename:
            _fail(f"{error.filename}: {error.strerror}.")
        _fail(
            f"Unexpected {type(error).__name__}: {error}\n"
            "This is a bug in Stretto. Run again with STRETTO_DEBUG=1 to see where."
        )


def _fail(message: str) -> NoReturn:
    terminal.note(f"Error: {message}")
    sys.exit(1)
