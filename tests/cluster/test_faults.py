"""Faults on a real node, with clients running throughout. One replica, so that no fault can hide."""

import json
import time

import pytest

from spyreform.catalog import shard_file
from spyreform_operator.builders.catalog import files_in
from tests.cluster.clients import ALL_OK, LONG, Clients
from tests.cluster.model import START_SECONDS
from tests.harness.manifests import schema
from tests.harness.waiting import eventually

OUTAGE_SECONDS = 60
OK_AND_ERRORS = ALL_OK | {"stream failed", "whole failed"}


@pytest.fixture(scope="module")
def running_clients(namespace, model):
    # The budget is part of how long a hang is borne.
    quick = {"containers": [{"name": "engine", "livenessProbe": {"periodSeconds": 4, "failureThreshold": 3}}]}
    manifest = model.manifest(structuredOutputs={"compileBudgetSeconds": 5}, podTemplate={"spec": quick})
    namespace.apply(manifest, LONG, schema("letter", regex="g"))
    model.wait_until_ready()
    namespace.until("sschema", "long", "Ready")
    return Clients(namespace, model)


@pytest.fixture
def clients(running_clients, model):
    uid, _ = model.restarts()
    yield running_clients
    model.wait_until_ready()
    assert model.restarts()[0] == uid
    assert model.answer("letter") == "g"


def kinds(outcomes):
    return {outcome.partition(":")[0] for outcome in outcomes}


def operator_pod(cluster):
    return json.loads(cluster.kubectl("get", "pods", "-nspyreform", "-ojson").stdout)["items"][0]


def scale_operator(cluster, replicas):
    cluster.kubectl("scale", "deployment/spyreform-operator", "-nspyreform", f"--replicas={replicas}")
    eventually(
        lambda: len(cluster.kubectl("get", "pods", "-nspyreform", "-oname").stdout.split()) == replicas, 60
    )


def test_the_operator_killed_during_an_edit_fails_no_request(installed, namespace, model, clients):
    pod = operator_pod(installed)

    namespace.apply(schema("during", choice=["x"]))
    installed.kill_container(pod, "operator")

    namespace.until("sschema", "during", "Ready", timeout=120)
    assert (model.answer("during"), clients.outcomes()) == ("x", ALL_OK)


def test_the_compiler_killed_fails_no_request_and_rejects_no_schema(installed, namespace, model, clients):
    installed.kill_container(model.pod(), "compiler")
    namespace.apply(schema("meanwhile", choice=["y"]))

    namespace.until("sschema", "meanwhile", "Ready", timeout=180)
    assert (model.answer("meanwhile"), clients.outcomes()) == ("y", ALL_OK)
    assert namespace.events("Rejected") == []


@pytest.mark.parametrize("fault", ["corrupt", "missing"])
def test_a_damaged_shard_keeps_the_last_good_until_it_is_mended(installed, namespace, model, clients, fault):
    file = shard_file(f"{namespace.name}/long")
    [shard] = [
        each for each in namespace.list("configmaps", "spyreform.dev/deployment") if file in files_in([each])
    ]
    name, warnings = shard["metadata"]["name"], model.log("sidecar").count("missing or unreadable")
    scale_operator(installed, 0)

    if fault == "corrupt":
        namespace.patch("configmap", name, {"binaryData": {file: "AAAA"}})
    else:
        namespace.kubectl("delete", "configmap", name)
    eventually(
        lambda: model.hurry() or model.log("sidecar").count("missing or unreadable") > warnings, 120, 1
    )
    assert clients.outcomes() == ALL_OK

    scale_operator(installed, 1)
    eventually(lambda: (namespace.get("configmap", name) or {}).get("binaryData") == shard["binaryData"], 60)
    assert clients.outcomes() == ALL_OK


def test_serving_needs_no_api_server_also_when_the_sidecar_restarts(installed, namespace, model, clients):
    pod, (_, before) = model.pod(), model.restarts()
    admin = f"http://{pod['status']['podIP']}:8002"

    def ready():
        return installed.curl("--fail", "--max-time", "5", f"{admin}/readyz", check=False).returncode == 0

    with installed.frozen("kube-apiserver"):
        end = time.monotonic() + OUTAGE_SECONDS
        assert model.answer("letter") == "g"
        installed.kill_container(pod, "sidecar")
        eventually(lambda: not ready())
        eventually(ready, timeout=180)
        eventually(lambda: model.answer("letter") == "g" and time.monotonic() > end, 2 * OUTAGE_SECONDS, 2)

    namespace.apply(schema("afterwards", choice=["z"]))
    namespace.until("sschema", "afterwards", "Ready", timeout=180)
    assert kinds(clients.outcomes()) - {"stream cut", "whole cut"} == OK_AND_ERRORS
    eventually(lambda: model.restarts()[1] == before | {"sidecar": before["sidecar"] + 1})


def test_the_engine_killed_in_mid_stream_ends_in_errors_and_not_in_short_answers(installed, model, clients):
    installed.kill_container(model.pod(), "engine")
    eventually(lambda: not model.has_endpoint())

    # A stream that had begun ends in an error event, and none is just cut.
    assert kinds(clients.outcomes()) - {"stream aborted"} == OK_AND_ERRORS


def test_an_engine_that_hangs_behind_a_green_health_is_restarted(installed, model, clients):
    _, before = model.restarts()

    # The kernel keeps 15 characters of "VLLM::EngineCore".
    with installed.frozen("VLLM::EngineCor"):
        eventually(lambda: model.report().get("phase") == "EngineHung", timeout=300)
        eventually(lambda: model.restarts()[1]["engine"] > before["engine"], timeout=START_SECONDS)

    assert kinds(clients.outcomes()) <= OK_AND_ERRORS | {"stream aborted"}
    assert model.restarts()[1] == before | {"engine": before["engine"] + 1}
