"""The operator as a process beside the control plane, which runs no pods."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from spyreform_operator.kube.resources import DEPLOYMENTS
from tests.control_plane.admin_client import admin_client
from tests.control_plane.kubelet import new_address
from tests.harness.waiting import eventually_passes

CHART = Path(__file__).parents[2] / "charts/spyreform"
FORK_SERVER = Path(__file__).with_name("fork_server.py")
SIDECAR_IMAGE = "example.com/spyreform:1"
PORT = 18080


def install_chart(clients, *flags):
    clients.helm(
        *("upgrade", "--install", "spyreform", CHART, "--reset-values"),
        *("--namespace=spyreform", "--create-namespace", *flags),
    )
    clients.kubectl("wait", "--for=condition=Established", "crd", "--all")


class OperatorProcess:
    """With the arguments and the service account that the installed chart gives it."""

    def __init__(self, clients, folder, namespace="spyreform"):
        self._namespace = namespace
        self._clients = clients
        self._kubeconfig = folder / "kubeconfig"
        self._log = folder / "operator.log"
        self._log.touch()
        self._is_default = False
        # Not a free port of 127.0.0.1, which another test may take before the operator has started.
        self._host = new_address()
        self.url = f"http://{self._host}:{PORT}"
        self._fork_servers = {}
        self._parent = None
        """The fork server whose child is running."""
        self._lock = threading.Lock()  # The proxy kills the operator from a thread of its own.

    @property
    def running(self):
        return self._parent is not None

    def ensure_default(self):
        if not self._is_default:
            self.restart()

    def restart(self, sidecar_image=SIDECAR_IMAGE, *, flags=(), server=None, wait=True, source=None):
        """`server` is another address for the API server, and `source` a PYTHONPATH with other code."""
        self.stop()
        starts = self._starts()
        own = [f"--sidecar-image={sidecar_image}", f"--host={self._host}", f"--port={PORT}", *flags]
        self._write_kubeconfig(server)
        with self._lock:
            self._parent = self._fork_server(source)
            print(json.dumps([*self._chart_arguments(), *own]), file=self._parent.stdin, flush=True)
        self._is_default = (sidecar_image, flags, server, source) == (SIDECAR_IMAGE, (), None, None)

        def reconciling():
            assert self._starts() > starts, self._log.read_text()[-3000:]

        if wait:
            eventually_passes(reconciling, timeout=60, interval=0.05)

    def stop(self):
        assert self._end(signal.SIGTERM) == 0, self._log.read_text()[-3000:]

    def kill(self):
        self._end(signal.SIGKILL)

    def errors(self):
        return [line for line in self._log.read_text().splitlines() if '"level": "ERROR"' in line]

    @contextmanager
    def expecting_no_errors(self):
        before = len(self.errors())
        yield
        logged = self.errors()[before:]
        assert not logged, "\n".join(logged)

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(self.url + path, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.status, error.read().decode()
        except urllib.error.URLError as error:
            raise AssertionError(f"the operator does not answer: {error}") from error

    def metric(self, name, /, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def _starts(self):
        return self._log.read_text().count('"message": "Reconciling"')

    def _end(self, signal_number):
        """Returns the exit code, which is 0 if it was not running."""
        with self._lock:
            parent, self._parent, self._is_default = self._parent, None, False
            if parent is None:
                return 0
            print(int(signal_number), file=parent.stdin, flush=True)
            if not select.select([parent.stdout], [], [], 30)[0]:
                self._fork_servers.clear()
                os.killpg(parent.pid, signal.SIGKILL)
            return int(parent.stdout.readline() or parent.wait())

    def _fork_server(self, source):
        if source not in self._fork_servers:
            with self._log.open("a") as log:
                self._fork_servers[source] = subprocess.Popen(
                    [sys.executable, "-P", FORK_SERVER],
                    env={"KUBECONFIG": str(self._kubeconfig), "PYTHONPATH": source or ""},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    start_new_session=True,
                )
        return self._fork_servers[source]

    def _chart_arguments(self):
        found = admin_client(self._clients).get(DEPLOYMENTS.path(self._namespace, "spyreform-operator"))
        return found.raise_for_status().json()["spec"]["template"]["spec"]["containers"][0]["args"]

    def _write_kubeconfig(self, server):
        account = f"/api/v1/namespaces/{self._namespace}/serviceaccounts/spyreform-operator"
        request = {"spec": {"expirationSeconds": 3 * 3600}}
        granted = admin_client(self._clients).post(f"{account}/token", json=request).raise_for_status()
        config = yaml.safe_load(self._clients.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": granted.json()["status"]["token"]}
        if server:
            config["clusters"][0]["cluster"]["server"] = server
        self._kubeconfig.write_text(json.dumps(config))
