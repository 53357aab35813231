"""The operator under faults."""

import itertools
import threading

import pytest

from tests.control_plane.admin_client import delete_resources
from tests.control_plane.kubelet import StandInKubelet, read_catalog
from tests.control_plane.serving_pod import ServingPod
from tests.harness.manifests import deployment, schema
from tests.harness.namespace import Namespace, condition
from tests.harness.waiting import eventually


def names(namespace):
    return sorted(key.partition("/")[2] for key in read_catalog(namespace).entries)


def end_state(namespace):
    """What must not depend on when the operator died."""
    status = namespace.get("sschema", "colour")["status"]
    children = namespace.list("deployments,services,poddisruptionbudgets,networkpolicies,replicasets")
    return {
        "catalog": [entry.versions for entry in read_catalog(namespace).entries.values()],
        "children": sorted(each["kind"] for each in children),
        "history": [each["data"] for each in namespace.list("controllerrevisions")],
        "served": [(each["state"], each["servingRevision"]) for each in status["deployments"]],
    }


def install_with_a_crash(control_plane, operator, proxy, number):
    """From nothing to a Ready schema. Returns the end state, and whether it took as many writes as that."""
    namespace = Namespace(control_plane)
    kubelet = StandInKubelet(namespace)
    crashes = []

    def crash():
        if not crashes and sum(namespace.name in write for write in proxy.writes) == number:
            crashes.append(number)
            operator.kill()

    def ready():
        if not operator.running:
            operator.restart(server=proxy.url)
        kubelet.start_all()
        states = [each["status"].get("conditions", [{}])[0] for each in namespace.list("spyreform")]
        return all(state.get("status") == "True" for state in states)

    proxy.after_write = crash
    namespace.apply(deployment(), schema("colour", choice=["red"]))
    eventually(ready, timeout=90)
    proxy.after_write = lambda: None
    eventually(ready, timeout=90)
    state = end_state(namespace)
    namespace.assert_status_invariants()
    delete_resources(namespace)
    kubelet.close()
    return state, bool(crashes)


def test_killed_after_any_write_it_ends_where_an_undisturbed_one_does(control_plane, operator_process, proxy):
    operator_process.restart(server=proxy.url)
    undisturbed, _ = install_with_a_crash(control_plane, operator_process, proxy, number=-1)

    for number in itertools.count(1):
        state, crashed = install_with_a_crash(control_plane, operator_process, proxy, number)
        assert state == undisturbed, f"killed after write {number}"
        if not crashed:
            break

    # A shard, the index, four children, a revision and a status for each kind.
    assert number > 9


@pytest.fixture
def pod(namespace, operator_process, proxy, tmp_path):
    """A client keeps calling `steady` and `edited`."""
    operator_process.restart(server=proxy.url)
    namespace.apply(deployment(), schema("steady", regex="a"), edited(0))
    with ServingPod(namespace, tmp_path) as pod:
        eventually(lambda: is_served(namespace, pod, "steady") and is_served(namespace, pod, "edited"), 90)
        pod.keep_calling("steady", "edited")
        yield pod


def edited(number):
    return schema("edited", regex=f"v{number}", compatibility="None")


def is_served(namespace, pod, name):
    pod.project()
    resource = namespace.get("sschema", name)
    ready = condition(resource, "Ready")
    return (ready.get("status"), ready.get("observedGeneration")) == (
        "True",
        resource["metadata"]["generation"],
    )


def edit_with_a_crash(namespace, operator, proxy, pod, number):
    """The pod sees the catalog as the dead operator left it. Returns whether there were so many writes."""
    writes, crashed = len(proxy.writes), threading.Event()

    def crash():
        if sum(namespace.name in write for write in proxy.writes[writes:]) == number and not crashed.is_set():
            crashed.set()
            operator.kill()

    def settled():
        served = is_served(namespace, pod, "edited")
        if not operator.running:
            pod.project()
            pod.answers()
            operator.restart(server=proxy.url)
            return False
        # The last write of an edit drops the revision before it from the catalog.
        return served and all(len(entry.versions) == 1 for entry in read_catalog(namespace).entries.values())

    proxy.after_write = crash
    namespace.apply(edited(number))
    eventually(settled, timeout=90)
    proxy.after_write = lambda: None
    eventually(settled, timeout=90)
    return crashed.is_set()


def test_killed_after_any_write_of_an_edit_it_fails_no_request(namespace, operator_process, proxy, pod):
    for number in itertools.count(1):
        crashed = edit_with_a_crash(namespace, operator_process, proxy, pod, number)
        assert pod.answers() == {"steady": ["a"], "edited": [f"v{each}" for each in range(number + 1)]}
        if not crashed:
            break

    # A shard twice, the pod's annotation, a revision and a status.
    assert number > 5


def test_what_changed_while_a_watch_expired_is_caught_up_with(namespace, proxy, pod):
    namespace.apply(schema("gone", regex="b"))
    eventually(lambda: is_served(namespace, pod, "gone"))

    proxy.deaf = True
    namespace.apply(schema("new", regex="c"), edited(1))
    namespace.kubectl("delete", "sschema/gone", "service/granite")
    assert names(namespace) == ["edited", "gone", "steady"]
    proxy.expire_watches()

    eventually(lambda: is_served(namespace, pod, "new") and is_served(namespace, pod, "edited"), 90)
    eventually(
        lambda: names(namespace) == ["edited", "new", "steady"] and namespace.get("service", "granite")
    )
    assert pod.answers() == {"steady": ["a"], "edited": ["v0", "v1"]}


def test_a_status_in_flight_does_not_land_on_a_later_schema_of_that_name(namespace, operator_process, proxy):
    operator_process.restart(server=proxy.url)
    proxy.frozen = True
    namespace.apply(schema("twice", jsonSchema="{"))
    eventually(lambda: any(namespace.name in path for path in proxy.held))
    namespace.kubectl("delete", "sschema/twice")
    namespace.apply(schema("twice", regex="a"))
    proxy.frozen = False

    namespace.until("sschema", "twice", "Reconciling", "NotSelected")
    # A status that had landed would have come with an Event, before the next one was written.
    assert namespace.events("InvalidSchema") == []


def test_a_child_that_is_collected_while_it_is_being_adopted_is_made_again(
    namespace, operator_process, proxy
):
    operator_process.restart(server=proxy.url)
    namespace.apply(deployment(replicas=0))
    eventually(lambda: namespace.list("poddisruptionbudgets"))
    namespace.kubectl("delete", "smd/granite", "--cascade=orphan")

    with operator_process.expecting_no_errors():
        proxy.frozen = True
        namespace.apply(deployment(replicas=0))
        eventually(lambda: any(namespace.name in path for path in proxy.held))
        namespace.kubectl(
            "delete", "all,configmaps,networkpolicies,pdb", "--selector=spyreform.dev/deployment"
        )
        proxy.frozen = False

        eventually(lambda: namespace.list("poddisruptionbudgets"))


def test_liveness_fails_while_the_queue_does_not_move(namespace, operator_process, proxy):
    operator_process.restart(server=proxy.url, flags=["--stuck-seconds=1"])
    eventually(lambda: operator_process.get("/healthz") == (200, "ok"))

    proxy.frozen = True
    namespace.apply(schema("stuck", regex="a"))
    eventually(lambda: operator_process.get("/healthz") == (503, "The schemas queue has stopped moving."))

    proxy.frozen = False
    eventually(lambda: operator_process.get("/healthz") == (200, "ok"))
    namespace.until("sschema", "stuck", "Reconciling", "NotSelected")


def test_metrics_count_writes_and_name_a_stalled_deployment(namespace, operator):
    writes = operator.metric("spyreform_operator_api_writes_total", kind="StructuredSchema")

    namespace.apply(deployment(engine={"versions": {"plugin": "2.0.0"}}), schema("bad", jsonSchema="{"))
    namespace.until("smd", "granite", "Stalled")
    namespace.until("sschema", "bad", "Stalled")

    labels = {"namespace": namespace.name, "name": "granite", "reason": "UnsupportedVersions"}
    eventually(lambda: operator.metric("spyreform_deployment_stalled", **labels) == 1)
    eventually(lambda: operator.metric("spyreform_schemas", state="Stalled") == 1)
    assert operator.metric("spyreform_operator_api_writes_total", kind="StructuredSchema") > writes
    assert operator.metric("spyreform_operator_reconciles_total", result="success") > 0
