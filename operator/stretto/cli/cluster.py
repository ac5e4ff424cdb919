"""`stretto cluster`: start and stop the local cluster."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from stretto.errors import StrettoError

app = typer.Typer(no_args_is_help=True, help="Run a Kubernetes cluster on this machine.")

Directory = Annotated[Path, typer.Option("--dir", help="Where the cluster keeps its files.")]
_DEFAULT = Path("stretto-cluster")


@app.command()
def up(
    directory: Directory = _DEFAULT,
    operator: Annotated[bool, typer.Option(help="Run the operator in the cluster.")] = True,
    with_reservoir: Annotated[
        bool,
        typer.Option(
            "--reservoir", help="Install the reservoir simulator and its mpiexec for members."
        ),
    ] = False,
    with_s3: Annotated[
        bool, typer.Option("--s3", help="Run an S3 server too, with a bucket and a Secret for it.")
    ] = False,
    with_prometheus: Annotated[
        bool,
        typer.Option(
            "--prometheus", help="Run a Prometheus too, for the operator's metrics and signals."
        ),
    ] = False,
) -> None:
    """Start a local cluster, with Stretto's CRDs and no pools."""
    from stretto.local import cluster, reservoir, s3

    programs = reservoir.install() if with_reservoir else []
    started = cluster.up(
        directory, operator=operator, s3=with_s3, prometheus=with_prometheus, extra_path=programs
    )
    print(
        "The cluster is up. To use it:\n\n"
        f"  export KUBECONFIG={shlex.quote(str(started.kubeconfig))}\n"
        f'  export PATH={shlex.quote(str(started.kubectl.parent))}:"$PATH"\n'
    )
    if with_s3:
        endpoint = s3.S3Server(s3.install(), started.s3).endpoint
        print(
            "To keep a stage's files in its S3 server, put this in the stage's spec:\n\n"
            f'  store: {{s3: {{url: "s3://{s3.BUCKET}", endpoint: "{endpoint}", '
            f"secretName: {s3.SECRET}}}}}\n"
        )
    if with_prometheus:
        print(
            f"Its Prometheus answers queries at {started.prometheus_url()}, and has no web pages.\n"
            f"To scrape more, add targets to {started.prometheus / 'targets.yaml'}\n"
        )
    print(f"To stop it: stretto cluster down --dir {shlex.quote(str(directory))}")


@app.command()
def down(directory: Directory = _DEFAULT) -> None:
    """Stop a local cluster. Its volumes and logs stay."""
    from stretto.local import cluster

    if not cluster.Cluster(directory).state.is_dir():
        raise StrettoError(
            f"There is no local cluster in {directory}. Give the --dir that `cluster up` had."
        )
    cluster.down(directory)
    print(f"The cluster is down. Its volumes and logs are still in {directory}.")
