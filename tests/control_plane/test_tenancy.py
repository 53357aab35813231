"""Many namespaces on one deployment, under the chart's own RBAC."""

import json

import pytest

from tests.control_plane.admin_client import delete_resources
from tests.control_plane.kubelet import read_catalog
from tests.control_plane.operator_process import install_chart
from tests.harness.manifests import deployment, endless_comparison, merged, schema
from tests.harness.namespace import Namespace, condition
from tests.harness.waiting import eventually

ACCOUNT = "system:serviceaccount:spyreform:spyreform-operator"
MONITORING = {"namespaceSelector": {"matchLabels": {"purpose": "monitoring"}}}


@pytest.fixture(scope="module", autouse=True)
def default_values_afterwards(control_plane, chart):
    """Once for all these tests, since each that needs an operator installs values of its own."""
    yield
    install_chart(control_plane)


@pytest.fixture
def reinstall(control_plane, chart, operator_process):
    """No operator runs until it is called."""

    def with_values(**values):
        operator_process.stop()
        install_chart(
            control_plane, *(f"--set-json={name}={json.dumps(each)}" for name, each in values.items())
        )
        operator_process.restart()

    operator_process.stop()
    with operator_process.expecting_no_errors():
        yield with_values
        operator_process.stop()


@pytest.fixture
def tenants(control_plane, namespace):
    """Two namespaces that `shared(namespace)` selects."""
    tenants = [Namespace(control_plane), Namespace(control_plane)]
    for tenant in tenants:
        tenant.kubectl("label", "namespace", tenant.name, f"tenant-of={namespace.name}")
    yield tenants
    for tenant in tenants:
        tenant.assert_status_invariants()
        delete_resources(tenant)


def shared(namespace, **spec):
    selection = {"namespaceSelector": {"matchLabels": {"tenant-of": namespace.name}}}
    identity = {} if "keysSecretName" in spec.get("tenants", {}) else {"tenants": {"anonymous": True}}
    return deployment(schemas=selection, **merged(identity, spec))


def can(clients, user, verb, resource, *flags):
    return (
        clients.kubectl("auth", "can-i", verb, resource, f"--as={user}", *flags, check=False).returncode == 0
    )


def refusal(tenant, name):
    [verdict] = tenant.until("sschema", name, "Stalled", "Rejected")["status"]["deployments"]
    return [finding["code"] for finding in verdict["findings"]], verdict.get("servingRevision")


def test_a_namespaces_editors_manage_schemas_but_not_deployments(control_plane, namespace):
    namespace.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")

    def editor_can(verb, resource, *flags):
        return can(control_plane, "editor", verb, resource, f"--namespace={namespace.name}", *flags)

    eventually(
        lambda: editor_can("create", "structuredschemas") and editor_can("list", "spyremodeldeployments")
    )
    assert not editor_can("create", "spyremodeldeployments")
    assert not editor_can("patch", "spyremodeldeployments", "--subresource=scale")
    assert not editor_can("patch", "structuredschemas", "--subresource=status")
    assert not editor_can("create", "controllerrevisions")


def test_selection_follows_labels_and_only_where_the_chart_allows_it(namespace, kubelet, tenants, reinstall):
    first, second = tenants
    reinstall(multiTenantNamespaces=[namespace.name])
    namespace.apply(shared(namespace), schema("common", regex="c"))
    first.apply(schema("own", regex="a"))
    second.apply(schema("own", regex="b"))
    kubelet.start()
    for tenant in tenants:
        tenant.until("sschema", "own", "Ready")
    assert second.name not in json.dumps(first.get("sschema", "own"))

    second.apply(shared(namespace))
    second.until("smd", "granite", "NamespaceSelectorIgnored")
    assert set(read_catalog(second).entries) == {f"{second.name}/own"}

    first.kubectl("label", "namespace", first.name, "tenant-of-")
    first.until("sschema", "own", "Reconciling", "NotSelected")
    eventually(
        lambda: set(read_catalog(namespace).entries) == {f"{namespace.name}/common", f"{second.name}/own"}
    )

    first.kubectl("label", "namespace", first.name, f"tenant-of={namespace.name}")
    first.until("sschema", "own", "Ready")


def test_tenants_schemas_wait_for_the_pods_that_have_keys(namespace, kubelet, tenants, reinstall):
    reinstall(multiTenantNamespaces=[namespace.name])
    namespace.apply(deployment())
    tenants[0].apply(schema("private", regex="a"))
    kubelet.start()
    tenants[0].until("sschema", "private", "Reconciling", "NotSelected")

    # The refused argument keeps the pod that has no keys.
    namespace.apply(shared(namespace, tenants={"keysSecretName": "keys"}, engine={"args": ["--port=1"]}))
    assert namespace.until("smd", "granite", "Stalled")["status"]["schemas"]["selected"] == 1
    assert read_catalog(namespace).entries == {}

    namespace.apply(shared(namespace, tenants={"keysSecretName": "keys"}, rollout={"preflight": False}))
    kubelet.start()
    tenants[0].until("sschema", "private", "Ready")


def test_several_namespaces_need_an_identity(namespace, kubelet, tenants, reinstall):
    reinstall(multiTenantNamespaces=[namespace.name])
    namespace.apply(deployment())
    tenants[0].apply(schema("private", regex="a"))
    kubelet.start()

    namespace.apply(shared(namespace, tenants={"anonymous": False}))

    stalled = namespace.until("smd", "granite", "Stalled", "IdentityRequired")
    assert (stalled["status"]["schemas"]["selected"], read_catalog(namespace).entries) == (1, {})


@pytest.mark.parametrize("watched", [False, True])
def test_a_change_of_the_charts_values_drops_no_tenant(namespace, kubelet, tenants, reinstall, watched):
    tenant, allowed = tenants[0], {"multiTenantNamespaces": [namespace.name]}
    reinstall(**allowed)
    namespace.apply(shared(namespace))
    tenant.apply(schema("own", regex="a"))
    kubelet.start()
    tenant.until("sschema", "own", "Ready")
    before = eventually(
        lambda: (each := read_catalog(namespace)).entries[f"{tenant.name}/own"].serving_revision and each
    )

    reinstall(**({"watchNamespaces": [namespace.name], **allowed} if watched else {}))

    blocked = namespace.until("smd", "granite", "Stalled", "UpgradeBlocked")
    assert f"{tenant.name}/own" in condition(blocked, "Stalled")["message"]
    catalog = read_catalog(namespace)
    assert (catalog.entries, catalog.access.admits(tenant.name, "any")) == (before.entries, True)
    assert len(namespace.get("networkpolicy", "granite")["spec"]["ingress"][0]["from"]) == 2

    namespace.apply(shared(namespace, rollout={"allowBroken": [f"{tenant.name}/*"]}))
    namespace.until("smd", "granite", "Ready")
    assert read_catalog(namespace).entries == {}


def test_a_tenant_that_has_left_is_locked_out_also_under_its_old_name(
    control_plane, namespace, kubelet, reinstall
):
    def join(name=None):
        tenant = Namespace(control_plane, name)
        tenant.kubectl("label", "namespace", tenant.name, f"tenant-of={namespace.name}")
        return tenant

    def admitted():
        access = read_catalog(namespace).access
        return [digest for digest in ("old", "new") if access and access.admits(tenant.name, digest)]

    reinstall(multiTenantNamespaces=[namespace.name])
    tenant = join()
    namespace.apply(shared(namespace, tenants={"keysSecretName": "keys"}))
    [pod] = kubelet.start()
    pod.key_digests = {tenant.name: ["old"]}
    eventually(lambda: admitted() == ["old", "new"])

    tenant.kubectl("delete", "namespace", tenant.name)
    eventually(lambda: admitted() == [])
    join(tenant.name)

    eventually(lambda: admitted() == ["new"])


def test_one_tenants_slow_comparisons_hold_up_no_other(namespace, kubelet, tenants, reinstall):
    slow, quick = tenants
    reinstall(multiTenantNamespaces=[namespace.name])
    namespace.apply(shared(namespace))
    old, new = endless_comparison()
    slow.apply(*(schema(f"slow-{number}", jsonSchema=old) for number in range(10)))
    quick.apply(schema("edited", choice=["a", "b"]))
    kubelet.start()
    # Only an edit to a schema that has been served is compared.
    for tenant in tenants:
        tenant.kubectl("wait", "--for=condition=Ready", "sschema", "--all")

    slow.apply(*(schema(f"slow-{number}", jsonSchema=new) for number in range(10)))
    quick.apply(schema("edited", choice=["a"]), schema("added", regex="a"))

    for name in ("added", "edited"):
        quick.until("sschema", name, "Ready", timeout=120)
    assert [each["status"]["observedGeneration"] for each in slow.list("sschema")].count(1) >= 5


def test_a_newcomer_over_quota_displaces_nothing(namespace, kubelet, tenants, reinstall, operator_process):
    first, second = tenants
    reinstall(multiTenantNamespaces=[namespace.name])
    namespace.apply(shared(namespace, tenants={"maxSchemas": 1, "maxCatalogBytes": 200}))
    first.apply(schema("old", regex="a"))
    kubelet.start()
    revision = first.until("sschema", "old", "Ready")["status"]["revision"]

    # It sorts first, and the operator has only the cluster to tell it which came first.
    operator_process.stop()
    first.apply(schema("aardvark", regex="b"))
    second.apply(schema("theirs", regex="c"))
    operator_process.restart()
    assert refusal(first, "aardvark") == (["schema_quota"], None)
    second.until("sschema", "theirs", "Ready")
    assert condition(first.get("sschema", "old"), "Ready")["status"] == "True"

    first.apply(schema("old", regex="a" * 200, compatibility="None"))
    assert refusal(first, "old") == (["size_quota"], revision)

    first.kubectl("delete", "sschema", "old")
    first.until("sschema", "aardvark", "Ready")


def test_an_install_for_some_namespaces_has_no_rights_in_others(
    control_plane, namespace, kubelet, tenants, reinstall
):
    inside, outside = tenants
    reinstall(watchNamespaces=[namespace.name, inside.name], multiTenantNamespaces=[namespace.name])

    outside.apply(schema("own", regex="a"))
    inside.apply(schema("own", regex="a"))
    namespace.apply(shared(namespace))
    kubelet.start()

    inside.until("sschema", "own", "Ready")
    assert outside.get("sschema", "own")["status"] == {"observedGeneration": -1}
    assert can(control_plane, ACCOUNT, "list", "configmaps", f"--namespace={inside.name}")
    assert not can(control_plane, ACCOUNT, "list", "configmaps", f"--namespace={outside.name}")


def test_a_watched_namespace_that_is_gone_stops_no_other(control_plane, namespace, chart, operator_process):
    gone = Namespace(control_plane)
    operator_process.stop()
    install_chart(control_plane, f"--set=watchNamespaces={{{namespace.name},{gone.name}}}")
    gone.kubectl("delete", "namespace", gone.name)

    try:
        operator_process.restart()
        namespace.apply(schema("first", regex="a"))
        namespace.until("sschema", "first", "Reconciling")
        namespace.apply(schema("second", regex="a"))
        namespace.until("sschema", "second", "Reconciling")
    finally:
        operator_process.stop()


def test_the_admin_port_admits_the_operator_and_monitoring(control_plane, namespace, reinstall):
    reinstall(networkPolicy={"monitoring": [MONITORING]})
    namespace.apply(deployment())

    policy = eventually(lambda: namespace.get("networkpolicy", "granite"))["spec"]

    api, admin = policy["ingress"]
    operator, monitoring = admin["from"]
    assert api == {"ports": [{"port": 8000, "protocol": "TCP"}], "from": [{"podSelector": {}}]}
    assert (admin["ports"], monitoring) == ([{"port": 8002, "protocol": "TCP"}], MONITORING)
    assert operator["namespaceSelector"] == {"matchLabels": {"kubernetes.io/metadata.name": "spyreform"}}
    for where, peer in (("spyreform", operator), (namespace.name, policy)):
        labels = ",".join(map("=".join, peer["podSelector"]["matchLabels"].items()))
        eventually(
            lambda w=where, s=labels: control_plane.kubectl("get", "pods", "-oname", "-n", w, "-l", s).stdout
        )

    reinstall(networkPolicy={"clients": [MONITORING]})
    eventually(
        lambda: namespace.get("networkpolicy", "granite")["spec"]["ingress"][0]["from"] == [MONITORING]
    )

    reinstall(networkPolicy={"enabled": False})
    eventually(lambda: namespace.get("networkpolicy", "granite") is None)
