"""Plays the kubelet and the sidecars, to stage orders of events that real pods cannot be held in."""

import itertools
import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from spyreform.api.deployment import FoundVersions
from spyreform.api.schema import Enforcement
from spyreform.catalog import Catalog
from spyreform.findings import Finding
from spyreform.report import ADMIN_PORT, Phase, PodReport
from spyreform.verdict import EngineConstraint, Verdict
from spyreform_operator.builders.catalog import files_in
from spyreform_operator.builders.workload import ROUTING_SECONDS
from spyreform_operator.conditions import timestamp
from spyreform_operator.kube.resources import PODS
from spyreform_sidecar.readiness.schedule import Schedule
from spyreform_sidecar.schema_table import SchemaTable
from tests.control_plane.admin_client import admin_client
from tests.harness.waiting import eventually

# By process, so that two runs on one machine do not take each other's admin port.
_addresses = (
    f"127.{1 + os.getpid() % 254}.{third}.{fourth}"
    for third, fourth in itertools.product(range(1, 255), repeat=2)
)


def new_address():
    return next(_addresses)


def set_ready(namespace, pod_name, address, ready):
    """Does nothing to a pod that a rollout has deleted meanwhile."""
    # Backdated, or every test would wait for the Deployment's minReadySeconds.
    since = datetime.now(UTC) - timedelta(seconds=ROUTING_SECONDS + 1)
    status = {
        "phase": "Running",
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": timestamp(since)}],
    }
    response = admin_client(namespace.clients).patch(
        f"{PODS.path(namespace.name, pod_name)}/status",
        json={"status": status},
        headers={"Content-Type": "application/merge-patch+json"},
    )
    assert response.status_code in (200, 404), response.text


def read_catalog(namespace, deployment="granite"):
    config_maps = namespace.list("configmaps", f"spyreform.dev/deployment={deployment}")
    return Catalog().reread(files_in(config_maps))


class StandInPod:
    """Runs the sidecar's real schedule. It rejects a constraint that holds "unenforceable", and one that
    holds "partial" is Partial."""

    def __init__(self, namespace, name):
        self.name = name
        self.phase = Phase.READY
        self.paused = False
        self.grammar_bytes = 0
        self.key_digests = None
        self.reports_given = 0
        self._namespace = namespace
        self._schedule = Schedule(SchemaTable())
        self._lock = threading.Lock()
        self._address = new_address()
        self._server = ThreadingHTTPServer((self._address, ADMIN_PORT), self._handler())
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def set_ready(self, ready):
        set_ready(self._namespace, self.name, self._address, ready)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _report(self):
        schedule = self._schedule
        if not self.paused:
            schedule.load(read_catalog(self._namespace))
        while job := schedule.next_to_analyze():
            schedule.analyzed(job, _verdict(job.version.definition.constraint, schedule.catalog.policy), 0)
            while job := schedule.next_to_warm():
                schedule.warmed(job, 0)
        self.reports_given += 1
        return PodReport(
            phase=self.phase,
            message=f"The sidecar says {self.phase}.",
            versions=FoundVersions(vllm="0.28.0", plugin="2.6.3"),
            catalog=schedule.catalog.digest,
            policy_id=schedule.catalog.policy_id,
            grammar_bytes=self.grammar_bytes,
            schemas=schedule.reports(),
            key_digests=self.key_digests,
        )

    def _handler(pod):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with pod._lock:
                    body = pod._report().model_dump_json().encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler


def _verdict(constraint, policy):
    is_partial = "partial" in constraint.text
    if "unenforceable" in constraint.text or (is_partial and policy.disable_fallback):
        return Verdict(findings=[Finding(severity="error", code="test", pointer="/x", message="No.")])
    engine = EngineConstraint(kind=constraint.kind, text=constraint.text)
    return Verdict(engine=engine, enforcement=Enforcement.PARTIAL if is_partial else Enforcement.FULL)


class StandInKubelet:
    def __init__(self, namespace):
        self._namespace = namespace
        self._pods = {}

    def start(self, count=1, ready=True):
        """Waits for that many new pods, and runs them."""
        eventually(lambda: len(self._unstarted()) == count)
        return self.start_all(ready)

    def start_all(self, ready=True):
        pods = [StandInPod(self._namespace, name) for name in self._unstarted()]
        for pod in pods:
            self._pods[pod.name] = pod
            pod.set_ready(ready)
        return pods

    def _unstarted(self):
        names = [pod["metadata"]["name"] for pod in self._namespace.pods()]
        return [name for name in names if name not in self._pods]

    def close(self):
        for pod in self._pods.values():
            pod.close()
