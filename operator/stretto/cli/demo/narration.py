"""How the demos tell what they do."""

import typer


def heading(text: str) -> None:
    typer.secho(f"\n== {text}", bold=True)


def say(text: str) -> None:
    print(text, flush=True)
