"""The options of `spyreform serve`, and the order in which its parts start."""

import asyncio
import os
import shutil
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import urlsplit

import typer

from spyreform.catalog import Catalog
from spyreform.engine.shapes import LARGEST_BATCH, shape_of
from spyreform.report import ADMIN_PORT, API_PORT
from spyreform_cli.compiler import working_analyzer
from spyreform_cli.errors import CliError
from spyreform_cli.flags import BackendFlag, DisableFallbackFlag, Flags, WhitespaceFlag
from spyreform_cli.serve.engine import DEFAULT_MODEL, cpu_engine, cpu_profile, find_engine_python
from spyreform_cli.serve.files import WatchedFiles
from spyreform_cli.serve.reloader import Reloader, chosen_deployment
from spyreform_cli.terminal import print_lines
from spyreform_cli.text_files import STDIN
from spyreform_runtime.logs import log_as_json
from spyreform_sidecar.server import Listeners, listen, running_sidecar

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@dataclass(frozen=True)
class _Options:
    engine_url: str | None
    engine_python: str | None
    model: str | None
    deployment: str | None
    flags: Flags


def serve(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders to follow, or - to read once.")],
    engine_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A running vLLM.", show_default="start one on the CPU")
    ] = None,
    engine_python: Annotated[
        str | None, typer.Option(metavar="PATH", help="A Python that has vLLM, for engine and compiler.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="A folder or a Hugging Face name.", show_default=f"the deployment's, or {DEFAULT_MODEL}"
        ),
    ] = None,
    deployment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one to follow, if there are several.")
    ] = None,
    backend: BackendFlag = None,
    whitespace: WhitespaceFlag = None,
    disable_fallback: DisableFallbackFlag = False,
    host: Annotated[str, typer.Option(help="The address to listen on. No key is asked for.")] = "127.0.0.1",
    port: Port = API_PORT,
    admin_port: Port = ADMIN_PORT,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print the sidecar's log, as JSON.")] = False,
) -> None:
    """Serve the StructuredSchemas in some manifests by name, and reload them when they change.

    Settings come from the flags, and else from a SpyreModelDeployment among them.
    """
    if STDIN in paths and len(paths) > 1:
        raise CliError("Standard input cannot be read again, so it cannot be combined with files.")
    if engine_url and not engine_url.startswith(("http://", "https://")):
        raise CliError(f"--engine-url must begin with http:// or https://, and is {engine_url}.")
    if engine_python and not shutil.which(engine_python):
        raise CliError(f"--engine-python: {engine_python} is not a program.")
    root = engine_url and engine_url.rstrip("/").removesuffix("/v1")
    options = _Options(root, engine_python, model, deployment, Flags(backend, whitespace, disable_fallback))
    listeners = Listeners(_listen(host, port, "--port"), _listen(host, admin_port, "--admin-port"))
    if root and _is_own_address(root, listeners):
        raise CliError(f"{root} is where serve itself listens. Give it another --port.")
    log_as_json("info" if verbose else "error")
    with suppress(asyncio.CancelledError):
        asyncio.run(_run(WatchedFiles(paths), options, listeners))


async def _run(files: WatchedFiles, options: _Options, listeners: Listeners) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    manifests = files.read()
    deployment = chosen_deployment(manifests, options.deployment)
    spec = deployment.spec if deployment else None
    outputs = options.flags.outputs(spec)
    if deployment:
        print_lines(f"Settings come from {deployment.metadata.key}, unless a flag gives them.")
    print_lines(f"Listening on {_url(listeners.api)}/v1, with status at {_url(listeners.admin)}/status")

    async with AsyncExitStack() as stack:
        python, engine, url = options.engine_python, None, options.engine_url
        arguments, weights = [f"--model={options.model}"] if options.model else [], None
        slots = shape_of(spec).slots if spec else LARGEST_BATCH
        if url is None:
            python = python or str(find_engine_python())
            profile = cpu_profile(options.model, outputs, spec)
            given = {each.name: each.value for each in (spec.engine.env if spec else []) if each.value}
            log = Path(stack.enter_context(TemporaryDirectory(prefix="spyreform-")), "engine.log")
            engine = stack.enter_context(cpu_engine(Path(python), profile, given, log))
            url, arguments = engine.url, engine.arguments
            weights, slots = profile.weights, profile.shape.slots
            print_lines(f"Starting {weights} on the CPU, with its log in {engine.log}")
        analyzer = await stack.enter_async_context(
            working_analyzer(outputs.backend, outputs.whitespace, python, arguments)
        )

        reloader = Reloader(files, options.deployment, options.flags, outputs)
        catalog = reloader.catalog_of(manifests, {})
        sidecar = running_sidecar(listeners, _once(catalog), analyzer, url, weights=weights, slots=slots)
        async with sidecar as lifecycle:
            # Caught here, so that it does not leave as one of a group.
            try:
                await reloader.run(lifecycle, engine)
            except CliError as error:
                failure = error
        raise failure


async def _once(catalog: Catalog) -> AsyncIterator[Catalog]:
    yield catalog


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        return listen(host, port)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CliError(f"Cannot listen on {host}:{port}: {cause}. Change --host or {flag}.") from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_own_address(url: str, listeners: Listeners) -> bool:
    """vLLM's default port is ours too."""
    return urlsplit(url).netloc.replace("localhost", "127.0.0.1") == urlsplit(_url(listeners.api)).netloc
