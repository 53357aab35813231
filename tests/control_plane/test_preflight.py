"""The operator's side of a preflight. The Job's own work is tested in the sidecar and cluster tiers."""

import contextlib
import subprocess

import pytest

from spyreform.preflight import PreflightRequest, PreflightResult
from spyreform.report import Phase
from tests.control_plane.kubelet import read_catalog
from tests.harness.manifests import deployment, schema
from tests.harness.namespace import condition
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

NEW_IMAGE = "example.com/sendnn-inference:2.6.3-1"


def upgraded(**spec):
    return deployment(engine={"image": NEW_IMAGE}, **spec)


def engine_image(namespace):
    return namespace.get("deployment", "granite")["spec"]["template"]["spec"]["containers"][0]["image"]


def preflight_pod(namespace, checking):
    """Waits for a preflight of just these schemas."""

    def found():
        for pod in namespace.pods(component="preflight"):
            request = PreflightRequest.decode(pod["metadata"]["annotations"]["spyreform.dev/preflight"])
            names = [key.partition("/")[2] for key in request.schemas]
            if names == checking and pod["status"]["phase"] == "Pending":
                return pod
        return None

    return eventually(found)


def set_container_state(namespace, pod, phase, state):
    container = {"name": "preflight", "image": "i", "imageID": "", "ready": False, "restartCount": 0}
    status = {"phase": phase, "containerStatuses": [container | {"state": state}]}
    namespace.patch("pod", pod["metadata"]["name"], {"status": status}, "--subresource=status")


def answer(namespace, pod, **result):
    ending = {"exitCode": 0, "message": PreflightResult(**result).encode()}
    set_container_state(namespace, pod, "Succeeded", {"terminated": ending})


@pytest.fixture(autouse=True)
def serving(namespace, kubelet, operator):
    namespace.apply(deployment(), schema("mood", choice=["up"]), schema("bad", choice=["unenforceable"]))
    kubelet.start()
    namespace.until("sschema", "mood", "Ready")


def test_a_blocked_upgrade_keeps_serving_and_can_be_overridden(namespace):
    namespace.apply(upgraded())
    pod = preflight_pod(namespace, ["mood"])
    namespace.until("smd", "granite", "Reconciling", "Preflight")
    assert pod["spec"]["initContainers"][-1]["image"] == NEW_IMAGE
    assert "spyre_pf" not in str(pod["spec"]["initContainers"] + pod["spec"]["containers"])

    answer(namespace, pod, broken={f"{namespace.name}/mood": "would drop from Full to Partial"})
    blocked = namespace.until("smd", "granite", "Stalled", "UpgradeBlocked")
    assert "/mood would drop from Full to Partial" in condition(blocked, "Stalled")["message"]
    assert (blocked["status"]["replicas"], blocked["status"]["readyReplicas"]) == (1, 1)

    namespace.apply(schema("new", regex="a"))
    namespace.until("sschema", "new", "Ready")
    assert len(namespace.list("jobs")) == 1
    assert engine_image(namespace) != NEW_IMAGE

    namespace.apply(upgraded(rollout={"allowBroken": ["mood"]}))
    answer(namespace, preflight_pod(namespace, ["new"]))
    eventually(lambda: engine_image(namespace) == NEW_IMAGE)
    eventually(lambda: not namespace.list("jobs"))


def test_an_image_that_cannot_be_pulled_stops_there_and_a_revert_clears_it(namespace):
    namespace.apply(upgraded())
    waiting = {"waiting": {"reason": "ImagePullBackOff", "message": "not found"}}
    set_container_state(namespace, preflight_pod(namespace, ["mood"]), "Pending", waiting)
    stalled = namespace.until("smd", "granite", "Stalled", "PreflightFailed")
    assert "ImagePullBackOff: not found" in condition(stalled, "Stalled")["message"]

    namespace.kubectl("scale", "smd/granite", "--replicas=2")
    eventually(lambda: len(namespace.pods()) == 2)
    assert engine_image(namespace) != NEW_IMAGE

    namespace.apply(deployment(replicas=1))
    namespace.until("smd", "granite", "Ready")
    eventually(lambda: not namespace.list("jobs"))
    assert namespace.events("Restarting") == []


def test_edits_neither_restart_a_preflight_nor_put_the_upgrade_off_for_ever(namespace):
    namespace.apply(upgraded())

    for checking, edited in (("mood", "first"), ("first", "second"), ("second", "third")):
        pod = preflight_pod(namespace, [checking])
        namespace.apply(schema(edited, regex="a"))
        namespace.until("sschema", edited, "Ready")
        assert engine_image(namespace) != NEW_IMAGE
        answer(namespace, pod)

    eventually(lambda: engine_image(namespace) == NEW_IMAGE)


def test_deleting_the_deployment_does_not_let_a_held_upgrade_through(namespace, operator):
    before = engine_image(namespace)
    namespace.apply(upgraded())
    preflight_pod(namespace, ["mood"])

    operator.stop()
    namespace.kubectl("delete", "deployment/granite")
    operator.restart()

    eventually(lambda: namespace.get("deployment", "granite"))
    assert engine_image(namespace) == before


def test_fallback_is_turned_off_for_the_preflight_and_then_for_the_new_pods(namespace, kubelet):
    namespace.apply(upgraded(environment="staging"))

    pod = preflight_pod(namespace, ["mood"])
    assert PreflightRequest.decode(
        pod["metadata"]["annotations"]["spyreform.dev/preflight"]
    ).policy.disable_fallback
    assert not namespace.until("smd", "granite", "Reconciling", "Preflight")["status"]["disableFallback"]
    assert not read_catalog(namespace).policy.disable_fallback

    answer(namespace, pod)
    kubelet.start()
    eventually(lambda: read_catalog(namespace).policy.disable_fallback)


def test_any_change_that_replaces_pods_is_tried_with_the_new_pods_own_parts(namespace):
    source = {"persistentVolumeClaim": {"claimName": "weights"}}
    change = {
        "engine": {"args": ["--seed=1"]},
        "model": {"source": source},
        "tenants": {"keysSecretName": "keys", "serviceAccounts": {"audience": "granite"}},
    }
    namespace.apply(deployment(**change))

    pod = preflight_pod(namespace, ["mood"])

    containers = {each["name"]: each for each in pod["spec"]["initContainers"] + pod["spec"]["containers"]}
    for name in ("compiler", "engine"):
        assert {"--seed=1", "--model=/mnt/model"} <= set(containers[name]["args"])
        assert "model" in [each["name"] for each in containers[name]["volumeMounts"]]
    assert "keys" in [each["name"] for each in containers["preflight"]["volumeMounts"]]
    assert "--service-accounts" in containers["preflight"]["args"]
    assert namespace.events("Restarting") == []
    answer(namespace, pod)
    assert "spec.engine.args" in eventually(lambda: namespace.events("Restarting"))[0]


def test_a_preflight_that_gets_no_pod_or_no_node_says_why(namespace):
    namespace.kubectl("create", "quota", "full", "--hard=pods=1")
    eventually(lambda: namespace.get("quota", "full")["status"].get("used"))
    namespace.apply(upgraded())

    refused = namespace.until("smd", "granite", "Stalled", "PreflightFailed")
    assert "exceeded quota" in condition(refused, "Stalled")["message"]

    namespace.kubectl("delete", "quota/full", "--wait")
    namespace.kubectl("delete", "jobs", "--all")
    no_node = {"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available"}

    def is_reported():
        # The deleted Job may just have made a pod, which then goes too.
        for pod in namespace.pods(component="preflight"):
            with contextlib.suppress(subprocess.CalledProcessError):
                status = {"status": {"conditions": [no_node]}}
                namespace.patch("pod", pod["metadata"]["name"], status, "--subresource=status")
        return "0/3 nodes" in condition(namespace.get("smd", "granite"), "Stalled").get("message", "")

    eventually(is_reported)


def test_a_rename_needs_the_old_name_as_an_alias(namespace, kubelet):
    old, unchecked = "ibm-granite/granite-3.3-8b-instruct", {"preflight": False}
    namespace.until("smd", "granite", "Ready")

    namespace.apply(deployment(model={"name": "granite"}, rollout=unchecked))
    blocked = namespace.until("smd", "granite", "Stalled", "UpgradeBlocked")
    assert f"Callers of {old} would get 404" in condition(blocked, "Stalled")["message"]
    assert namespace.events("Restarting") == []

    for aliases in ([old], []):
        namespace.apply(deployment(model={"name": "granite", "aliases": aliases}, rollout=unchecked))
        kubelet.start()
        namespace.until("smd", "granite", "Ready")


@pytest.mark.parametrize(
    "change", [{"environment": "staging"}, {"structuredOutputs": {"disableFallback": True}}]
)
def test_turning_fallback_off_stops_no_serving_schema_unless_it_is_waived(namespace, change):
    namespace.apply(schema("tags", choice=["partial"]))
    namespace.until("sschema", "tags", "Ready")

    namespace.apply(deployment(**change))

    blocked = namespace.until("smd", "granite", "Stalled", "UpgradeBlocked")
    assert f"rollout.allowBroken: {namespace.name}/tags." in condition(blocked, "Stalled")["message"]
    assert not blocked["status"]["disableFallback"]
    assert not read_catalog(namespace).policy.disable_fallback

    namespace.apply(deployment(**change, rollout={"allowBroken": ["tags"]}))
    assert namespace.until("smd", "granite", "Ready")["status"]["disableFallback"]
    namespace.until("sschema", "tags", "Stalled", "Rejected")


def test_a_rollout_that_fails_all_the_same_is_undone_until_the_next_edit(namespace, kubelet, operator):
    before = engine_image(namespace)
    namespace.until("smd", "granite", "Ready")
    namespace.apply(upgraded())
    answer(namespace, preflight_pod(namespace, ["mood"]))
    [new] = kubelet.start(ready=False)

    new.phase = Phase.WRONG_MODEL

    undone = namespace.until("smd", "granite", "Stalled", "RolledBack")
    assert f"WrongModel: Pod {new.name}" in condition(undone, "Stalled")["message"]
    assert engine_image(namespace) == before
    kubelet.start()

    operator.restart()
    namespace.kubectl("scale", "smd/granite", "--replicas=2")
    namespace.until("smd", "granite", "Stalled", "RolledBack")
    assert (engine_image(namespace), namespace.list("jobs")) == (before, [])

    namespace.apply(upgraded(structuredOutputs={"compileBudgetSeconds": 60}))
    answer(namespace, preflight_pod(namespace, ["mood"]))
    eventually(lambda: engine_image(namespace) == NEW_IMAGE)


def test_reverting_a_rollout_under_way_waits_for_no_preflight(namespace):
    before = engine_image(namespace)
    namespace.until("smd", "granite", "Ready")
    namespace.apply(upgraded())
    answer(namespace, preflight_pod(namespace, ["mood"]))
    eventually(lambda: engine_image(namespace) == NEW_IMAGE)

    namespace.apply(deployment())

    eventually(lambda: engine_image(namespace) == before)
