"""Reads objects through one `kubectl proxy`. A kubectl for each poll took most of a tier's CPU."""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
from collections import defaultdict
from functools import cache

import httpx

DISCOVERY = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}


@cache
def reader_of(clients):
    reader = ApiReader(clients)
    atexit.register(reader.close)
    return reader


class ApiReader:
    """A `kind` is any name that kubectl takes: singular, plural, short, or a category."""

    def __init__(self, clients):
        self._folder = tempfile.mkdtemp()
        socket = f"{self._folder}/api"
        self._proxy = subprocess.Popen(
            clients.command("kubectl", "proxy", f"--unix-socket={socket}"),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._proxy.stdout.readline().startswith(b"Starting to serve")
        self._http = httpx.Client(
            base_url="http://localhost", transport=httpx.HTTPTransport(uds=socket), timeout=60
        )
        self._resources = {}

    def close(self):
        os.killpg(self._proxy.pid, signal.SIGKILL)
        self._proxy.wait()
        shutil.rmtree(self._folder)

    def get(self, namespace, kind, name):
        path, *_ = self._paths(namespace, kind)
        response = self._http.get(f"{path}/{name}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    def list(self, namespace, kind, **query):
        found = []
        for path in self._paths(namespace, kind):
            listing = self._http.get(path, params=query).raise_for_status().json()
            types = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
            found += [types | item for item in listing["items"]]
        return found

    def _paths(self, namespace, kind):
        if kind not in self._resources:
            self._resources = self._discover()
        return [f"{group}/namespaces/{namespace}/{plural}" for group, plural in self._resources[kind]]

    def _discover(self):
        resources = defaultdict(list)
        for root in ("/api", "/apis"):
            for group in self._http.get(root, headers=DISCOVERY).raise_for_status().json()["items"]:
                preferred = group["versions"][0]
                path = "/".join(filter(None, [root, group["metadata"].get("name"), preferred["version"]]))
                for each in preferred.get("resources", ()):
                    names = {each["resource"], each["singularResource"], *each.get("shortNames", ())}
                    # The core group comes first, and wins where another has a resource of the same name.
                    for name in (*(names - resources.keys()), *each.get("categories", ())):
                        resources[name].append((path, each["resource"]))
        return dict(resources)
