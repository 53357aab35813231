"""Reads from the cluster of a kubeconfig, with whatever rights its user has."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import yaml
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from spyreform_cli.errors import CliError
from spyreform_operator.kube.client import KubeApiError, KubeClient
from spyreform_operator.kube.resources import Key, Object, Resource


class ClusterReader:
    def __init__(self, client: KubeClient, namespace: str) -> None:
        self.namespace = namespace
        """The namespace of the kubeconfig's context."""
        self.forbidden: dict[str, str] = {}
        """What the API server has refused to show, by kind."""
        self._client = client

    async def find(
        self, resource: Resource, namespace: str, name: str = "", labels: str = "", *, noted: bool = True
    ) -> list[Object]:
        """An empty namespace or name means any. A tenant may read little, so a refusal is only noted."""
        try:
            if namespace and name:
                body = await self._client.get(resource, Key(namespace, name))
                return [body] if body else []
            bodies, _ = await self._client.list(resource, labels, namespace)
        except KubeApiError as error:
            if error.status != 403:
                raise
            if noted:
                self.forbidden[resource.kind] = str(error)
            return []
        return [body for body in bodies if name in ("", body["metadata"]["name"])]


@asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None) -> AsyncIterator[ClusterReader]:
    """Raises CliError, also for a call that fails within the block."""
    paths = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
    # The library passes over a missing file, and then complains of what the file lacks.
    if not any(os.path.lexists(os.path.expanduser(each)) for each in paths.split(os.pathsep)):  # noqa: PTH111
        raise CliError(f"Cannot use the kubeconfig {paths}: there is no such file. Give --kubeconfig.")
    settings = Configuration()
    # The library logs what it is about to raise.
    logging.getLogger("kubernetes").setLevel(logging.ERROR)
    try:
        loader = await config.load_kube_config(paths, context, settings, persist_config=False)
    except (config.ConfigException, OSError, yaml.YAMLError, TypeError, ValueError) as error:
        raise CliError(f"Cannot use the kubeconfig {paths}: {error}") from error
    try:
        async with ApiClient(settings) as api:
            namespace = loader.current_context["context"].get("namespace") or "default"
            yield ClusterReader(KubeClient(api, on_write=lambda _: None), namespace)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise CliError(f"Cannot reach {settings.host}: {str(error) or 'it does not answer'}") from error
    except KubeApiError as error:
        advice = {401: "Log in again.", 404: "Is Spyreform's chart installed there?"}.get(error.status, "")
        raise CliError(f"{settings.host} answers {error.status}: {error}. {advice}".strip()) from error
