"""The operator as a process beside the control plane, which runs no pods."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.control_plane.kubelet import new_address
from tests.harness.waiting import eventually_passes

CHART = Path(__file__).parents[2] / "charts/spyreform"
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
        self._in_namespace = f"--namespace={namespace}"
        self._clients = clients
        self._folder = folder
        self._log = folder / "operator.log"
        self._log.touch()
        self._is_default = False
        # Not a free port of 127.0.0.1, which another test may take before the operator has started.
        self._host = new_address()
        self.url = f"http://{self._host}:{PORT}"
        self.process = None

    def ensure_default(self):
        if not self._is_default:
            self.restart()

    def restart(self, sidecar_image=SIDECAR_IMAGE, *, flags=(), server=None, wait=True, source=None):
        """`server` is another address for the API server, and `source` a PYTHONPATH with other code."""
        self.stop()
        starts = self._starts()
        own = [f"--sidecar-image={sidecar_image}", f"--host={self._host}", f"--port={PORT}", *flags]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [Path(sys.executable).with_name("spyreform-operator"), *self._chart_arguments(), *own],
                env={"KUBECONFIG": str(self._write_kubeconfig(server)), "PYTHONPATH": source or ""},
                stderr=log,
            )
        self._is_default = (sidecar_image, flags, server, source) == (SIDECAR_IMAGE, (), None, None)

        def reconciling():
            assert self._starts() > starts, self._log.read_text()[-3000:]

        if wait:
            eventually_passes(reconciling, timeout=60, interval=0.05)

    def stop(self):
        if self.process:
            self.process.terminate()
            assert self.process.wait(timeout=30) == 0, self._log.read_text()[-3000:]
        self.process, self._is_default = None, False

    def kill(self):
        process, self.process, self._is_default = self.process, None, False
        if process:
            process.kill()
            process.wait()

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

    def _chart_arguments(self):
        found = self._clients.kubectl("get", "deployment/spyreform-operator", self._in_namespace, "-ojson")
        return json.loads(found.stdout)["spec"]["template"]["spec"]["containers"][0]["args"]

    def _write_kubeconfig(self, server):
        kubectl = self._clients.kubectl
        config = json.loads(kubectl("config", "view", "--flatten", "--output=json").stdout)
        token = kubectl("create", "token", "spyreform-operator", self._in_namespace, "--duration=3h")
        config["users"][0]["user"] = {"token": token.stdout.strip()}
        if server:
            config["clusters"][0]["cluster"]["server"] = server
        path = self._folder / "kubeconfig"
        path.write_text(json.dumps(config))
        return path
