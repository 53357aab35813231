"""What the released operator stored opens whole under this one, and its sidecar can still read it."""

import pytest

from spyreform.catalog import SchemaVersion
from spyreform_operator.builders.catalog import files_in
from tests.control_plane.kubelet import read_catalog
from tests.control_plane.operator_process import install_chart
from tests.control_plane.release import Release
from tests.harness.manifests import closed_object, deployment, schema
from tests.harness.namespace import condition
from tests.harness.waiting import eventually

# Each was fine for the release. All but the first break a newer rule.
MODELS = {
    "granite": ({}, None),
    "floating": ({"model": {"source": {}}}, "FloatingWeights"),
    "old-plugin": ({"engine": {"versions": {"plugin": "2.2.0", "vllm": "0.22.0"}}}, "UnsupportedVersions"),
    "odd-shape": ({"model": {"maxModelLen": 4096}}, "UnsupportedShape"),
    "outlines": ({"structuredOutputs": {"backend": "outlines"}}, "BackendBroken"),
    "open": ({"schemas": {"namespaceSelector": {}}}, "IdentityRequired"),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture
def released_operator(control_plane, chart, operator_process, release):
    """With the release's own CRDs and rights."""
    operator_process.stop()
    control_plane.helm("upgrade", "spyreform", release.chart, "--namespace=spyreform", "--reset-values")
    operator_process.restart(source=release.python_path)
    yield
    operator_process.stop()
    install_chart(control_plane)


def stored(namespace):
    return {
        # As it is read: a record that is written anew spells out the defaults of newer fields.
        "history": sorted(
            (each["revision"], SchemaVersion.model_validate(each["data"]).model_dump_json())
            for each in namespace.list("controllerrevisions")
        ),
        "templates": {
            each["metadata"]["name"]: each["spec"]["template"] for each in namespace.list("deployments")
        },
        "pods": sorted(each["metadata"]["uid"] for each in namespace.list("pods")),
        "versions": {key: entry.versions for key, entry in read_catalog(namespace).entries.items()},
        "revisions": {
            each["metadata"]["name"]: each["status"]["revision"] for each in namespace.list("sschema")
        },
    }


def test_an_upgrade_keeps_every_revision_and_every_pod(
    control_plane, release, released_operator, operator_process, namespace, kubelet, tmp_path
):
    def triage(*severities):
        return schema("triage", jsonSchema=closed_object(severity={"enum": list(severities)}))

    namespace.apply(deployment(), triage("a", "b", "<ü>"), schema("ticket", regex="T-[0-9]+"))
    kubelet.start()
    namespace.until("sschema", "triage", "Ready")
    namespace.apply(triage("a", "b"))
    good = namespace.until("sschema", "triage", "Ready")["status"]["revision"]
    namespace.apply(triage("c"), *(deployment(name, **spec) for name, (spec, _) in MODELS.items()))
    namespace.until("sschema", "triage", "Stalled", "Incompatible")
    eventually(lambda: len(namespace.list("pods")) == len(MODELS))
    before = stored(namespace)
    assert len(before["history"]) == 3

    operator_process.stop()
    install_chart(control_plane)
    operator_process.restart(sidecar_image="example.com/spyreform:2")

    for name, (_, reason) in MODELS.items():
        namespace.until("smd", name, *(("Stalled", reason) if reason else ("Ready",)))
        advice = condition(namespace.until("smd", name, "UpdateAvailable"), "UpdateAvailable")
        assert "positional argument" in advice["message"]
    eventually(
        lambda: (
            not any("ownerReferences" in each["metadata"] for each in namespace.list("controllerrevisions"))
        )
    )
    namespace.until("sschema", "triage", "Stalled", "Incompatible")
    assert stored(namespace) == before

    files = files_in(namespace.list("configmaps", "spyreform.dev/deployment=granite"))
    damaged, _, revisions = release.read_catalog(files, tmp_path)
    assert (damaged, revisions[f"{namespace.name}/triage"][0]) == ([], good)

    restart = {"metadata": {"annotations": {"restart": "1"}}}
    namespace.apply(deployment(podTemplate=restart, rollout={"preflight": False}))
    assert not condition(namespace.until("smd", "granite", "Reconciling"), "UpdateAvailable")
    sidecar = namespace.get("deployment", "granite")["spec"]["template"]["spec"]["initContainers"][-1]
    assert "--weights=ibm-granite/granite-3.3-8b-instruct" in sidecar["args"]
