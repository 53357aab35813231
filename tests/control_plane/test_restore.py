"""A namespace that is restored from a backup, where every object gets a new UID."""

import json

import pytest

from tests.control_plane.admin_client import delete_resources
from tests.control_plane.kubelet import StandInKubelet, read_catalog
from tests.harness.manifests import deployment, schema
from tests.harness.namespace import Namespace
from tests.harness.waiting import eventually, eventually_passes

OURS = "configmaps,controllerrevisions,deployments,networkpolicies,poddisruptionbudgets,services"
KEYS = {"keysSecretName": "keys"}


def restore(namespace, objects, *, stripped):
    def as_restored(body):
        dropped = {
            "namespace",
            "resourceVersion",
            "uid",
            *(("ownerReferences", "managedFields") if stripped else ()),
        }
        metadata = {field: value for field, value in body["metadata"].items() if field not in dropped}
        if body["kind"] == "Service":
            body = body | {
                "spec": {field: value for field, value in body["spec"].items() if "clusterIP" not in field}
            }
        return json.dumps(body | {"metadata": metadata})

    namespace.kubectl("create", "--filename=-", input="\n".join(map(as_restored, objects)))


@pytest.fixture
def backup(operator, namespace, kubelet):
    """Of a schema that was narrowed once, and whose newest edit is refused."""
    namespace.apply(deployment(tenants=KEYS), schema("mood", choice=["up", "down"]))
    kubelet.start()
    namespace.until("sschema", "mood", "Ready")
    namespace.apply(schema("mood", choice=["up"]))
    good = namespace.until("sschema", "mood", "Ready")["status"]["revision"]
    namespace.apply(schema("mood", choice=["sideways"]))
    namespace.until("sschema", "mood", "Stalled", "Incompatible")
    children = [each for each in namespace.list(OURS) if each["metadata"].get("labels")]
    return good, children, namespace.list("spyreform")


@pytest.fixture
def restored(control_plane):
    namespace = Namespace(control_plane)
    kubelet = StandInKubelet(namespace)
    yield namespace, kubelet
    kubelet.close()
    delete_resources(namespace)


def assert_the_edit_is_still_refused(namespace, kubelet, good):
    def serves_the_last_good_revision():
        kubelet.start_all()
        status = namespace.get("sschema", "mood")["status"]
        assert [each.get("servingRevision") for each in status.get("deployments", [])] == [good]

    namespace.until("sschema", "mood", "Stalled", "Incompatible")
    eventually_passes(serves_the_last_good_revision, timeout=60)
    assert len(namespace.list("controllerrevisions")) == 2


def test_restored_as_it_was_saved_a_schema_keeps_its_history(operator, backup, restored):
    (good, children, resources), (namespace, kubelet) = backup, restored
    operator.stop()

    restore(namespace, children + resources, stripped=False)
    # Their owners' UIDs are gone, so the garbage collector takes them.
    eventually(lambda: not namespace.list("deployments,services"), timeout=90)
    operator.restart()

    assert_the_edit_is_still_refused(namespace, kubelet, good)


def test_restored_without_owners_our_objects_are_adopted_and_no_pod_is_lost(backup, restored):
    (good, children, resources), (namespace, kubelet) = backup, restored
    restore(namespace, children, stripped=True)
    [pod] = eventually(namespace.pods)

    restore(namespace, resources, stripped=True)

    assert_the_edit_is_still_refused(namespace, kubelet, good)
    owner = namespace.until("smd", "granite", "Ready")["metadata"]["uid"]
    assert [each["metadata"]["uid"] for each in namespace.pods()] == [pod["metadata"]["uid"]]
    adopted = namespace.list(OURS, "spyreform.dev/deployment")
    assert {each["metadata"]["ownerReferences"][0]["uid"] for each in adopted} == {owner}

    namespace.patch(
        "smd", "granite", {"spec": {"tenants": {"keysSecretName": None}, "rollout": {"preflight": False}}}
    )
    eventually(lambda: "secretName" not in json.dumps(namespace.get("deployment", "granite")["spec"]))


def test_a_history_that_comes_after_its_schema_still_counts(backup, restored):
    (good, children, resources), (namespace, kubelet) = backup, restored
    restore(namespace, resources, stripped=True)
    eventually(lambda: read_catalog(namespace).entries)

    restore(namespace, [each for each in children if each["kind"] == "ControllerRevision"], stripped=True)

    namespace.until("sschema", "mood", "Stalled", "Incompatible")
    eventually(lambda: "sideways" not in str(read_catalog(namespace).entries))
    assert_the_edit_is_still_refused(namespace, kubelet, good)


def test_deleting_with_orphans_ends_and_leaves_all_to_be_taken_up_again(backup, namespace, kubelet):
    good, _, resources = backup
    pods = namespace.pods()

    namespace.kubectl("delete", "spyreform", "--all", "--cascade=orphan", "--timeout=90s")
    restore(namespace, resources, stripped=True)

    assert_the_edit_is_still_refused(namespace, kubelet, good)
    assert [each["metadata"]["uid"] for each in namespace.pods()] == [pods[0]["metadata"]["uid"]]
