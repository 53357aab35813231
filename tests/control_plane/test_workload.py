"""From a SpyreModelDeployment to the objects that it owns."""

import json

import pytest

from spyreform.report import Phase
from tests.control_plane.kubelet import read_catalog
from tests.harness.manifests import REVISION, deployment, schema
from tests.harness.namespace import Namespace, condition
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

CHILDREN = "deployments,services,poddisruptionbudgets,configmaps"
OURS = "spyreform.dev/deployment=granite"


def template(namespace):
    return eventually(lambda: namespace.get("deployment", "granite"))["spec"]["template"]


def test_a_deployment_gets_its_children_and_takes_them_along(namespace):
    namespace.apply(deployment())
    owner = namespace.until("smd", "granite", "Reconciling")

    children = namespace.list(CHILDREN, OURS)

    assert sorted(child["kind"] for child in children) == [
        "ConfigMap",
        "Deployment",
        "PodDisruptionBudget",
        "Service",
    ]
    assert {child["metadata"]["ownerReferences"][0]["uid"] for child in children} == {
        owner["metadata"]["uid"]
    }
    assert "finalizers" not in owner["metadata"]
    assert not any("kopf" in name for name in owner["metadata"]["annotations"])

    namespace.kubectl("delete", "smd", "granite")
    # The garbage collector learns of a new CRD within 30 s.
    eventually(lambda: not namespace.list(CHILDREN, OURS), timeout=90)


HUB = {"revision": REVISION, "token": {"name": "hub"}, "cacheClaimName": "cache"}


@pytest.mark.parametrize(
    "spec",
    [
        {"spyre": {"cards": 4, "graphCacheClaimName": "graphs"}},
        {"spyre": {"cards": 2, "resourceClaimTemplateName": "two-cards"}},
        {"spyre": {"cards": 0}, "model": {"source": {"image": {"reference": "example.com/granite:1"}}}},
        {"model": {"source": {"persistentVolumeClaim": {"claimName": "models", "path": "granite"}}}},
        {"model": {"source": {"huggingFace": HUB}}},
        {"podTemplate": {"spec": {"containers": [{"name": "engine", "resources": {"limits": {"cpu": 4}}}]}}},
    ],
)
def test_every_kind_of_pod_is_admitted_at_the_restricted_level(namespace, spec):
    namespace.apply(deployment(**spec))

    [pod] = eventually(namespace.pods)

    assert "runAsUser" not in json.dumps(pod["spec"])
    assert "serviceAccountToken" not in json.dumps(pod["spec"])


def test_a_pod_that_the_cluster_refuses_shows_in_status(namespace):
    namespace.apply(deployment(podTemplate={"spec": {"hostPID": True}}))

    refused = namespace.until("smd", "granite", "Reconciling", "PodsRefused")

    assert "violates PodSecurity" in condition(refused, "Ready")["message"]


@pytest.mark.parametrize(
    ("change", "reason", "cause"),
    [
        ({"engine": {"versions": {"vllm": "0.25.0"}}}, "UnsupportedVersions", "needs vLLM >=0.26.0,<0.28.1"),
        ({"engine": {"versions": {"plugin": "2.1.2"}}}, "UnsupportedVersions", "2.3.1 to 2.6.3"),
        ({"engine": {"versions": {"plugin": "2.9.0"}}}, "UnsupportedVersions", "upgrade Spyreform"),
        ({"model": {"maxModelLen": 4096}}, "UnsupportedShape", "maxModelLen: 8192, maxNumSeqs: 4"),
        ({"structuredOutputs": {"backend": "outlines"}}, "BackendBroken", "Use xgrammar or guidance"),
        ({"engine": {"args": ["--host", "0.0.0.0"]}}, "InvalidSpec", "may not hold --host"),
        ({"podTemplate": {"spec": {"hostNetwork": True}}}, "InvalidSpec", "may not change spec.hostNetwork"),
        ({"podTemplate": {"spec": {"nodeSelektor": {"a": "b"}}}}, "InvalidSpec", "nodeSelektor"),
        ({"podTemplate": {"spec": {"dnsPolicy": "Sometimes"}}}, "InvalidSpec", "dnsPolicy"),
    ],
)
def test_a_refused_edit_keeps_the_pods_and_schemas_still_flow(namespace, change, reason, cause):
    namespace.apply(deployment())
    before = template(namespace)

    namespace.apply(deployment(**change), schema("late", regex="a"))

    assert cause in condition(namespace.until("smd", "granite", "Stalled", reason), "Stalled")["message"]
    assert cause in eventually(lambda: namespace.events(reason))[0]
    eventually(lambda: read_catalog(namespace).entries)
    assert template(namespace) == before

    namespace.apply(deployment())
    assert not condition(namespace.until("smd", "granite", "Reconciling"), "Stalled")


@pytest.mark.parametrize(("environment", "disabled"), [("staging", True), ("production", False)])
def test_staging_forces_fallback_off(namespace, environment, disabled):
    namespace.apply(deployment(environment=environment, structuredOutputs={"disableFallback": False}))

    assert namespace.until("smd", "granite", "Reconciling")["status"]["disableFallback"] is disabled
    assert read_catalog(namespace).policy.disable_fallback is disabled


def test_ready_counts_ready_replicas_and_follows_scale(namespace, kubelet):
    namespace.apply(deployment())
    [first] = kubelet.start()
    namespace.until("smd", "granite", "Ready")

    namespace.kubectl("scale", "smd/granite", "--replicas=2")
    namespace.until("smd", "granite", "Reconciling")
    kubelet.start()
    assert namespace.until("smd", "granite", "Ready")["status"]["readyReplicas"] == 2
    scale = json.loads(namespace.kubectl("get", "smd/granite", "--subresource=scale", "-ojson").stdout)
    assert len(namespace.list("pods", scale["status"]["selector"])) == 2

    first.set_ready(False)
    assert namespace.until("smd", "granite", "Reconciling", "StartingPods")["status"]["readyReplicas"] == 1

    namespace.kubectl("scale", "smd/granite", "--replicas=0")
    namespace.until("smd", "granite", "Ready", "ScaledToZero")


def test_a_pod_that_fails_its_proof_stalls_the_deployment(namespace, kubelet):
    namespace.apply(deployment())
    [pod] = kubelet.start(ready=False)

    pod.phase = Phase.BACKEND_BROKEN

    stalled = namespace.until("smd", "granite", "Stalled", "BackendBroken")
    assert pod.name in condition(stalled, "Stalled")["message"]


def test_drift_is_mended(namespace):
    namespace.apply(deployment(), schema("s", regex="a"))
    before = template(namespace)
    catalog = eventually(lambda: read_catalog(namespace).entries)

    namespace.kubectl("set", "image", "deployment/granite", "engine=other:1")
    namespace.kubectl("delete", "services,configmaps", f"--selector={OURS}")

    eventually(lambda: template(namespace) == before)
    eventually(lambda: namespace.get("service", "granite"))
    eventually(lambda: read_catalog(namespace).entries == catalog)


def test_drift_in_a_namespace_that_is_being_deleted_is_no_error(control_plane, operator):
    ending, before = Namespace(control_plane), operator.errors()
    ending.apply(deployment())
    ending.until("smd", "granite", "Reconciling")

    ending.kubectl("delete", "namespace", ending.name, "--wait=false")
    ending.kubectl("delete", "service", "granite", "--ignore-not-found")

    eventually(lambda: not ending.get("smd", "granite"), timeout=90)
    assert operator.errors() == before


def test_someone_elses_object_is_left_alone(namespace):
    namespace.kubectl("create", "service", "clusterip", "granite", "--tcp=80")
    theirs = namespace.get("service", "granite")

    namespace.apply(deployment())

    namespace.until("smd", "granite", "Stalled", "NameConflict")
    assert namespace.get("service", "granite") == theirs
    namespace.kubectl("delete", "service", "granite")
    namespace.until("smd", "granite", "Reconciling")


def test_only_a_field_that_shapes_the_pod_restarts_it(namespace):
    namespace.apply(deployment())
    before = template(namespace)

    namespace.apply(
        schema("s", regex="a"),
        deployment(
            environment="staging",
            replicas=2,
            structuredOutputs={"compileBudgetSeconds": 5, "inlineSchemas": "Deny"},
            schemas={"selector": {"matchLabels": {"a": "b"}}},
            rollout={"maxSurge": 1},
        ),
    )
    namespace.until("smd", "granite", "Reconciling")
    assert template(namespace) == before

    namespace.apply(deployment(structuredOutputs={"backend": "guidance"}, rollout={"preflight": False}))
    [message] = eventually(lambda: namespace.events("Restarting"))
    assert "a change to spec.structuredOutputs.backend." in message
    assert "With one replica this is an outage" in message
    assert template(namespace) != before


def test_a_newer_operator_restarts_nothing_until_the_owner_asks(namespace, operator):
    namespace.apply(deployment())
    before = template(namespace)

    operator.restart(sidecar_image="example.com/spyreform:2")

    namespace.until("smd", "granite", "UpdateAvailable")
    namespace.kubectl("set", "image", "deployment/granite", "engine=other:1")
    eventually(lambda: template(namespace) == before)

    restart = {"metadata": {"annotations": {"restart": "1"}}}
    namespace.apply(deployment(podTemplate=restart, rollout={"preflight": False}))
    assert not condition(namespace.until("smd", "granite", "Reconciling"), "UpdateAvailable")
    assert template(namespace)["spec"]["initContainers"][0]["image"] == "example.com/spyreform:2"


def test_pods_still_scale_while_the_api_server_refuses_an_edit(namespace):
    namespace.apply(deployment())
    before = template(namespace)

    namespace.apply(deployment(replicas=2, podTemplate={"spec": {"nodeSelectr": {"a": "b"}}}))

    namespace.until("smd", "granite", "Stalled", "InvalidSpec")
    eventually(lambda: len(namespace.pods()) == 2)
    assert template(namespace) == before
