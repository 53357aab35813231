"""`spyreform-operator`: runs in a pod, or with KUBECONFIG."""

import argparse
import asyncio
import logging
import os
import signal
import sys
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from spyreform_operator.comparer import Comparer
from spyreform_operator.controller import Controller
from spyreform_operator.kube.client import KubeClient
from spyreform_operator.metrics import count_write
from spyreform_operator.probes import serving_probes
from spyreform_operator.settings import NetworkPeers, OperatorSettings
from spyreform_runtime.logs import LEVELS, log_as_json


def main() -> None:
    parser = argparse.ArgumentParser(description="Reconciles StructuredSchemas and SpyreModelDeployments.")
    parser.add_argument(
        "--sidecar-image",
        default=f"localhost/spyreform:{version('spyreform')}",
        help="for pods whose deployment names none; the chart sets the operator's own (default: %(default)s)",
    )
    parser.add_argument(
        "--namespace",
        action="append",
        default=[],
        help="watch only this namespace; may be repeated (default: all)",
    )
    parser.add_argument(
        "--multi-tenant-namespace",
        action="append",
        default=[],
        help="its deployments may select schemas in other namespaces; may be repeated",
    )
    parser.add_argument(
        "--network-peers",
        type=NetworkPeers.model_validate_json,
        metavar="JSON",
        help='give each deployment a NetworkPolicy that admits {"clients": [...], "admin": [...]}',
    )
    parser.add_argument("--host", default="", help="the address for --port (default: all)")
    parser.add_argument("--port", type=int, help="serve /healthz, /livez and /metrics")
    parser.add_argument(
        "--stuck-seconds",
        type=float,
        default=300,
        help="both probes fail when a reconcile has run for this long (default: %(default)s)",
    )
    parser.add_argument("--log-level", choices=LEVELS, default="info")
    options = parser.parse_args()

    log_as_json(options.log_level)
    if options.log_level != "debug":
        # These log a line for every event.
        for name in ("kopf.objects", "kopf.activities"):
            logging.getLogger(name).setLevel(logging.WARNING)
        # It logs a traceback for each watch in an outage, and we say the cause once.
        for name in ("kopf._core", "kopf._cogs"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        asyncio.run(_run(options))
    except config.ConfigException as error:
        sys.exit(f"Cannot reach a cluster: {error} Run in a pod, or set KUBECONFIG.")


async def _run(options: argparse.Namespace) -> None:
    settings = OperatorSettings(
        sidecar_image=options.sidecar_image,
        namespaces=options.namespace,
        multi_tenant_namespaces=options.multi_tenant_namespace,
        network_peers=options.network_peers,
    )
    async with (
        ApiClient(await _credentials()) as api,
        aiohttp.ClientSession() as session,
        Comparer() as comparer,
        AsyncExitStack() as serving,
    ):
        controller = Controller(KubeClient(api, on_write=count_write), session, comparer, settings)
        if options.port:
            probes = serving_probes(controller, options.host, options.port, options.stuck_seconds)
            await serving.enter_async_context(probes)
        reconciling = asyncio.create_task(controller.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, reconciling.cancel)
        with suppress(asyncio.CancelledError):
            await reconciling


async def _credentials() -> Configuration:
    """In the order that kopf tries them, so that both talk to one cluster."""
    configuration = Configuration()
    try:
        config.load_incluster_config(configuration)
    except config.ConfigException:
        await config.load_kube_config(os.environ.get("KUBECONFIG"), client_configuration=configuration)
    return configuration
