"""`stretto operator`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stretto.cli import options
from stretto.errors import StrettoError


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def operator(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    dispatch_address: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to listen for workers.")
    ] = "127.0.0.1:7400",
    advertise_address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="What workers dial, if not the dispatch address."),
    ] = None,
    metrics_address: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve /metrics, /healthz, /readyz.")
    ] = "127.0.0.1:7401",
    agent_image: Annotated[
        str | None,
        typer.Option(
            metavar="IMAGE",
            help="The image that gives workers their agent, if not stretto:<this version>.",
        ),
    ] = None,
    watch_namespace: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Serve only this namespace. May be repeated."),
    ] = None,
    own_namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where its Lease, Secret and pod are.")
    ] = None,
    lease: Annotated[
        str | None, typer.Option(metavar="NAME", help="Act only while holding this Lease.")
    ] = None,
    pod_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Its own pod, which is labelled while it leads."),
    ] = None,
    tls_secret: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep its certificates in this Secret.")
    ] = None,
    tls_dir: Annotated[
        Path | None,
        typer.Option(help="With no Secret, keep them here, if not in ~/.local/state/stretto."),
    ] = None,
    service_account_dir: Annotated[
        Path | None, typer.Option(help="Log in with the token and ca.crt in this directory.")
    ] = None,
    prometheus_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where to read the pools' signals.")
    ] = None,
    prometheus_token_file: Annotated[
        Path | None, typer.Option(help="Send Prometheus the bearer token in this file.")
    ] = None,
    prometheus_ca_file: Annotated[
        Path | None, typer.Option(help="Trust Prometheus by the certificates in this file.")
    ] = None,
    prometheus_header: Annotated[
        list[str] | None,
        typer.Option(metavar="'NAME: VALUE'", help="Send Prometheus this too. May be repeated."),
    ] = None,
    signal_interval: Annotated[
        str, typer.Option(metavar="DURATION", help="How often to read each signal.")
    ] = "15s",
    log_format: Annotated[
        LogFormat, typer.Option(help="json writes one object a line.")
    ] = LogFormat.TEXT,
) -> None:
    """Run the operator in the foreground."""
    import asyncio
    import logging
    from importlib.metadata import version

    from stretto.controller import logs, settings
    from stretto.controller.errors import StartupError
    from stretto.controller.settings import Address

    logs.configure(as_json=log_format is LogFormat.JSON)
    try:
        chosen = settings.Settings(
            kubeconfig,
            context,
            Address.parse(dispatch_address, "--dispatch-address"),
            Address.parse(advertise_address, "--advertise-address") if advertise_address else None,
            Address.parse(metrics_address, "--metrics-address"),
            agent_image or f"stretto:{version('stretto')}",
            tuple(dict.fromkeys(watch_namespace or ())),
            own_namespace,
            lease,
            pod_name,
            tls_secret,
            tls_dir or settings.state_directory(),
            service_account_dir,
            settings.prometheus_access(
                prometheus_url, prometheus_token_file, prometheus_ca_file, prometheus_header or ()
            ),
            settings.signal_interval(signal_interval),
        )
        from stretto.controller.process import operate

        asyncio.run(operate(chosen))
    except Exception as error:
        foreseen = isinstance(error, StartupError)
        if log_format is LogFormat.JSON:
            logging.getLogger(__name__).critical("%s", error, exc_info=not foreseen)
            raise typer.Exit(1) from error
        if foreseen:
            raise StrettoError(str(error)) from error
        raise
