"""Changes that are wrong, on the only replica, while clients call a tenant's schema."""

import pytest

from tests.cluster.clients import ALL_OK, SHORT, Clients
from tests.cluster.model import MULTI_TENANT_NAMESPACES, START_SECONDS
from tests.harness.manifests import closed_object, merged, schema
from tests.harness.namespace import Namespace, condition

NAMESPACE = MULTI_TENANT_NAMESPACES[1]
SHARED = {
    "schemas": {"namespaceSelector": {"matchLabels": {"tenant-of": NAMESPACE}}},
    "tenants": {"anonymous": True},
}


@pytest.fixture(scope="module")
def tenant(installed):
    tenant = Namespace(installed)
    tenant.kubectl("label", "namespace", tenant.name, f"tenant-of={NAMESPACE}")
    tenant.apply(SHORT, schema("tags", jsonSchema=closed_object(tags={"type": "array", "uniqueItems": True})))
    return tenant


@pytest.fixture(scope="module")
def clients(namespace, model, tenant):
    namespace.apply(model.manifest(**SHARED))
    model.wait_until_ready()
    for name in ("short", "tags"):
        tenant.until("sschema", name, "Ready")
    # A change that is not held back would fail new requests too. Long answers would only keep a core busy.
    clients = Clients(namespace, model, f"{tenant.name}/short", length=4, pause=0.5)
    yield clients
    namespace.kubectl("delete", "pod", "load")


def stall(namespace, reason):
    stalled = condition(namespace.until("smd", "granite", "Stalled", timeout=START_SECONDS), "Stalled")
    assert stalled["reason"] == reason, stalled
    return stalled["message"]


@pytest.mark.parametrize(
    ("change", "reason", "cause"),
    [
        ({"tenants": {"anonymous": False, "keysSecretName": "kyes"}}, "PreflightFailed", '"kyes" not found'),
        (
            {"model": {"source": {"image": None, "persistentVolumeClaim": {"claimName": "wieghts"}}}},
            "PreflightFailed",
            '"wieghts" not found',
        ),
        ({"engine": {"args": ["--enable-log-reqeusts"]}}, "UpgradeBlocked", "--enable-log-reqeusts"),
        (
            {
                "model": {
                    "name": "no/such",
                    "aliases": ["tiny"],
                    "source": {"image": None, "huggingFace": {"revision": "0" * 40}},
                },
                "engine": {"env": [{"name": "HF_HUB_OFFLINE", "value": "1"}]},
            },
            "UpgradeBlocked",
            "downloads online",
        ),
        ({"structuredOutputs": {"backend": "outlines"}}, "BackendBroken", "outlines"),
        ({"structuredOutputs": {"disableFallback": True}}, "UpgradeBlocked", "/tags"),
        ({"environment": "staging"}, "UpgradeBlocked", "/tags"),
        ({"model": {"name": "tniy"}}, "UpgradeBlocked", "Callers of tiny would get 404"),
    ],
    ids=["secret", "claim", "argument", "repository", "backend", "fallback", "staging", "name"],
)
def test_a_bad_change_stalls_and_fails_no_request(namespace, model, clients, change, reason, cause):
    before = model.restarts()

    namespace.apply(model.manifest(**merged(SHARED, change)))

    assert cause in stall(namespace, reason)
    namespace.apply(model.manifest(**SHARED))
    model.wait_until_ready()
    assert (clients.outcomes(), model.restarts()) == (ALL_OK, before)


def test_a_chart_that_forgets_its_tenants_fails_no_request(namespace, model, tenant, clients, install):
    before = model.restarts()

    install(multi_tenant=[])
    try:
        assert f"{tenant.name}/short" in stall(namespace, "UpgradeBlocked")
        model.hurry()
        assert clients.outcomes() == ALL_OK
    finally:
        install()

    model.wait_until_ready()
    assert (clients.outcomes(), model.restarts()) == (ALL_OK, before)


def test_a_rollout_that_fails_all_the_same_is_undone(namespace, model, clients):
    change = {"engine": {"args": ["--enable-log-reqeusts"]}, "rollout": {"preflight": False}}

    namespace.apply(model.manifest(**merged(SHARED, change)))

    assert "--enable-log-reqeusts" in stall(namespace, "RolledBack")
    assert clients.outcomes() >= ALL_OK
