"""From a StructuredSchema to the catalog, and from the pods' reports to its status."""

import re

import pytest

from spyreform.api.meta import API_VERSION
from spyreform.catalog import INDEX_FILE, shard_file
from spyreform_operator.builders.catalog import config_map_name
from spyreform_operator.schemas.history import SCHEMA_LABEL
from tests.control_plane.kubelet import read_catalog
from tests.harness.manifests import deployment, schema
from tests.harness.namespace import condition
from tests.harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")


@pytest.fixture
def serving(namespace, kubelet):
    """One replica that serves the schema `mood`."""
    namespace.apply(deployment(), schema("mood", choice=["up", "down"]))
    [pod] = kubelet.start()
    namespace.until("sschema", "mood", "Ready")
    namespace.until("smd", "granite", "Ready")
    return pod


def names_in_catalog(namespace):
    return sorted(key.partition("/")[2] for key in read_catalog(namespace).entries)


def reconcile_again(namespace, pod, times=3):
    """A reconcile starts by asking the pod, so after N reports, N - 1 have ended."""
    for _ in range(times + 1):
        seen = pod.reports_given
        namespace.kubectl("annotate", "--overwrite", "pod", pod.name, f"poke={seen}")
        eventually(lambda seen=seen: pod.reports_given > seen)


def test_a_schema_without_a_deployment_says_so_and_has_a_revision(namespace):
    namespace.apply(
        schema("as-json", jsonSchema='{"enum": ["no", "on"]}'),
        schema("as-yaml", jsonSchema="# the same\nenum: [no, on]\n"),
    )

    one, other = (
        namespace.until("sschema", name, "Reconciling", "NotSelected") for name in ("as-json", "as-yaml")
    )

    assert one["status"]["revision"] == other["status"]["revision"]


def test_the_catalog_follows_labels_and_deletion(namespace):
    selecting = deployment(schemas={"selector": {"matchLabels": {"team": "a"}}})
    namespace.apply(schema("one", {"team": "a"}, regex="a"), schema("two", regex="b"), selecting)
    eventually(lambda: names_in_catalog(namespace) == ["one"])

    namespace.kubectl("label", "sschema", "two", "team=a")
    eventually(lambda: names_in_catalog(namespace) == ["one", "two"])

    namespace.kubectl("label", "sschema", "one", "team-")
    namespace.kubectl("delete", "sschema", "two")
    namespace.until("sschema", "one", "Reconciling", "NotSelected")
    eventually(lambda: list(read_catalog(namespace).files) == ["index.json"])


def test_ready_waits_for_every_ready_replica(namespace, kubelet):
    namespace.apply(deployment(replicas=2))
    _, slow = kubelet.start(2)
    namespace.until("smd", "granite", "Ready")
    slow.paused = True

    namespace.apply(schema("mood", choice=["up"]))

    eventually(lambda: "spyreform.dev/catalog" in namespace.get("pod", slow.name)["metadata"]["annotations"])
    reconcile_again(namespace, slow)
    namespace.until("sschema", "mood", "Reconciling", "Warming")

    slow.paused = False
    status = namespace.until("sschema", "mood", "Ready")["status"]
    assert [(each["servingRevision"], each["enforcement"]) for each in status["deployments"]] == [
        (status["revision"], "Full")
    ]


def test_pods_that_come_and_go_leave_a_ready_schema_untouched(namespace, kubelet, serving):
    before = namespace.get("sschema", "mood")

    namespace.kubectl("delete", "pod", serving.name)
    [successor] = kubelet.start(ready=False)
    reconcile_again(namespace, successor)
    successor.set_ready(True)
    namespace.until("smd", "granite", "Ready")

    assert namespace.get("sschema", "mood") == before


def test_a_deployment_made_again_has_to_prove_the_schema_again(namespace, serving):
    namespace.kubectl("delete", "smd", "granite")
    namespace.until("sschema", "mood", "Reconciling", "NotSelected")

    namespace.apply(deployment(replicas=0))

    namespace.until("sschema", "mood", "Reconciling", "Warming")


@pytest.mark.parametrize(
    ("bad", "reason"),
    [({"choice": ["unenforceable"]}, "Rejected"), ({"jsonSchema": "{a: ["}, "InvalidSchema")],
)
def test_a_bad_edit_leaves_the_last_good_revision_also_for_a_new_pod(
    namespace, kubelet, operator, serving, bad, reason
):
    good = namespace.get("sschema", "mood")["status"]["revision"]

    namespace.apply(schema("mood", choice=["unenforceable", "too"], compatibility="None"))
    namespace.until("sschema", "mood", "Stalled")
    namespace.apply(schema("mood", compatibility="None", **bad))
    stalled = namespace.until("sschema", "mood", "Stalled", reason)

    assert f"Revision {good} is still serving." in condition(stalled, "Stalled")["message"]
    assert eventually(lambda: namespace.events(reason))

    operator.restart()
    namespace.kubectl("delete", "pod", serving.name)
    kubelet.start()
    assert namespace.until("smd", "granite", "Ready")["status"]["schemas"]["rejected"] == 1
    [entry] = read_catalog(namespace).entries.values()
    assert entry.versions[-1].definition.revision == good
    assert namespace.get("sschema", "mood")["status"] == stalled["status"]

    namespace.apply(schema("mood", choice=["up"]))
    namespace.until("sschema", "mood", "Ready")
    eventually(lambda: not any(entry.last_good for entry in read_catalog(namespace).entries.values()))


def test_changes_made_while_the_operator_is_down_are_caught_up(namespace, operator, serving):
    operator.stop()
    namespace.kubectl("delete", "sschema", "mood")
    namespace.apply(schema("other", regex="a"))

    operator.restart()

    namespace.until("sschema", "other", "Ready")
    assert names_in_catalog(namespace) == ["other"]


def test_a_lost_shard_is_mended_without_withdrawing_its_schemas(namespace, operator, serving):
    index = namespace.get("configmap", config_map_name("granite", INDEX_FILE))
    operator.stop()
    namespace.kubectl("delete", "configmap", config_map_name("granite", shard_file(f"{namespace.name}/mood")))
    # An edit takes a comparison, so the catalog is written before the schema is admitted.
    namespace.apply(schema("mood", choice=["up"]))

    operator.restart()

    namespace.until("sschema", "mood", "Ready")
    assert namespace.get("configmap", index["metadata"]["name"]) == index


def test_a_settled_system_sends_no_writes(control_plane, namespace, serving):
    def applies():
        metrics = control_plane.kubectl("get", "--raw=/metrics").stdout
        counts = re.findall(r'^apiserver_request_total\{(.*verb="APPLY".*)\} (\d+)$', metrics, re.MULTILINE)
        return sum(int(count) for labels, count in counts if "flowcontrol" not in labels)

    reconcile_again(namespace, serving)
    before = applies()

    reconcile_again(namespace, serving)

    assert 0 < before == applies()


def test_a_restart_of_the_operator_changes_no_object(namespace, operator, serving):
    def objects_by_uid():
        objects = namespace.list("spyreform,deployments,services,configmaps")
        return {each["metadata"]["uid"]: each for each in objects}

    reconcile_again(namespace, serving)
    before = objects_by_uid()

    operator.restart()
    reconcile_again(namespace, serving)

    assert objects_by_uid() == before


def test_deprecating_a_schema_reaches_the_pods_and_keeps_its_revision(namespace, kubelet):
    namespace.apply(deployment(), schema("old", regex="a"))
    kubelet.start()
    revision = namespace.until("sschema", "old", "Ready")["status"]["revision"]

    namespace.apply(schema("old", regex="a", deprecated="Use new."))

    assert namespace.until("sschema", "old", "Ready")["status"]["revision"] == revision
    assert (
        read_catalog(namespace).entries[f"{namespace.name}/old"].candidate.definition.deprecated == "Use new."
    )


def test_status_names_the_model_and_backend_that_answer_and_not_an_edit_that_is_held_back(
    operator, namespace, kubelet
):
    def how_to_call():
        [verdict] = namespace.until("sschema", "mood", "Ready")["status"]["deployments"]
        return verdict["url"], verdict["model"], verdict["backend"]

    url = f"http://granite.{namespace.name}.svc:8000/v1"
    namespace.apply(deployment(model={"name": "first"}), schema("mood", choice=["up"]))
    kubelet.start()
    assert how_to_call() == (url, "first", "xgrammar")

    edit = {"structuredOutputs": {"backend": "guidance"}, "rollout": {"preflight": False}}
    namespace.apply(deployment(model={"name": "second"}, **edit))
    namespace.until("smd", "granite", "Stalled", "UpgradeBlocked")
    assert how_to_call() == (url, "first", "xgrammar")

    namespace.apply(deployment(model={"name": "second", "aliases": ["first"]}, **edit))
    kubelet.start()
    eventually(lambda: how_to_call() == (url, "second", "guidance"))


@pytest.mark.parametrize("owned", [False, True])
def test_a_controller_revision_that_is_not_ours_stops_no_catalog(namespace, kubelet, owned):
    namespace.apply(schema("unreadable", jsonSchema="{"))
    uid = namespace.get("sschema", "unreadable")["metadata"]["uid"]
    owner = {"apiVersion": API_VERSION, "kind": "StructuredSchema", "name": "unreadable", "uid": uid}
    metadata = {"name": "foreign", "labels": {SCHEMA_LABEL: uid}, "ownerReferences": [owner] * owned}
    revision = {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata}
    namespace.apply(revision | {"revision": 1, "data": {"spec": {}}})

    namespace.apply(deployment(), schema("good", regex="a"))

    kubelet.start()
    namespace.until("sschema", "good", "Ready")


def test_schemas_that_outgrow_the_grammar_cache_get_a_warning(namespace, kubelet):
    namespace.apply(deployment(structuredOutputs={"grammarCacheMegabytes": 300}), schema("one", regex="a"))
    [pod] = kubelet.start()
    assert condition(namespace.until("smd", "granite", "Ready"), "GrammarCacheFull") == {}
    [engine] = (each for each in namespace.pods()[0]["spec"]["containers"] if each["name"] == "engine")
    assert {"name": "VLLM_XGRAMMAR_CACHE_MB", "value": "300"} in engine["env"]

    # xgrammar keeps a third of its cache for parts of grammars.
    pod.grammar_bytes = 201 * 2**20
    namespace.apply(schema("two", regex="b"))

    warned = namespace.until("smd", "granite", "GrammarCacheFull")
    assert "grammarCacheMegabytes" in condition(warned, "GrammarCacheFull")["message"]
