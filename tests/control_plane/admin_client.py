"""The API server's administrator over HTTP, for what no user types. Each kubectl costs 0.15 s of CPU."""

import ssl
from functools import cache

import httpx
import yaml

from spyreform_operator.kube.resources import MODEL_DEPLOYMENTS, SCHEMAS


@cache
def admin_client(clients):
    [cluster] = yaml.safe_load(clients.kubeconfig.read_text())["clusters"]
    pki = clients.folder / "pki"
    tls = ssl.create_default_context(cafile=pki / "ca.crt")
    tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")
    return httpx.Client(base_url=cluster["cluster"]["server"], verify=tls, trust_env=False, timeout=60)


def delete_resources(namespace):
    """Of both our kinds, so that the operator has no more work there."""
    for resource in (SCHEMAS, MODEL_DEPLOYMENTS):
        admin_client(namespace.clients).delete(resource.path(namespace.name)).raise_for_status()
