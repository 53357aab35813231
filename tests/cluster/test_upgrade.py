"""A move from guidance to xgrammar, on two replicas that hold the node's only two cards."""

import json

import pytest

from tests.cluster.clients import ALL_OK, LONG, Clients
from tests.cluster.model import FILLED_CACHE, START_SECONDS
from tests.harness.manifests import closed_object, merged, schema
from tests.harness.namespace import condition

SMALL = {"cpu": "250m", "memory": "2Gi"}


@pytest.fixture(scope="module")
def on_cards(installed, model):
    """Manifests whose pods each take a card from the scheduler, though the engine runs on the CPU."""
    [node] = installed.kubectl("get", "nodes", "--output=name").stdout.split()
    cards = json.dumps({"status": {"capacity": {"ibm.com/spyre_pf": "2"}}})
    installed.kubectl("patch", node, "--subresource=status", "--type=merge", f"--patch={cards}")

    def manifest(backend, version, **changes):
        spec = {
            "replicas": 2,
            "spyre": {"cards": 1, "schedulerName": "default-scheduler"},
            "engine": {
                "versions": {"backend": version},
                "args": ["--max-num-batched-tokens=64"],
                "env": [{"name": "SENDNN_INFERENCE_DYNAMO_BACKEND", "value": "eager"}, FILLED_CACHE],
            },
            "structuredOutputs": {"backend": backend},
            "podTemplate": {"spec": {"containers": [{"name": "engine", "resources": {"requests": SMALL}}]}},
        }
        return model.manifest(**merged(spec, changes))

    return manifest


@pytest.fixture(scope="module", autouse=True)
def pods(namespace, model, on_cards):
    """The UIDs of the two pods that serve with guidance."""
    namespace.apply(
        on_cards("guidance", "1.7.6"),
        LONG,
        schema("link", jsonSchema=closed_object(url={"type": "string", "format": "uri", "maxLength": 2083})),
    )
    model.wait_until_ready()
    assert namespace.until("sschema", "link", "Ready")["status"]["deployments"][0]["enforcement"] == "Full"
    return uids(namespace)


def uids(namespace):
    return {pod["metadata"]["uid"] for pod in namespace.pods()}


def stall(namespace, reason):
    return condition(namespace.until("smd", "granite", "Stalled", reason, timeout=300), "Stalled")["message"]


def test_an_upgrade_that_would_weaken_a_schema_touches_no_pod(namespace, model, on_cards, pods):
    namespace.apply(on_cards("xgrammar", "0.2.9"))

    message = stall(namespace, "UpgradeBlocked")

    assert f"{namespace.name}/link would drop from Full to Partial" in message
    assert "/long" not in message
    namespace.apply(schema("late", choice=["yes"]))
    namespace.until("sschema", "late", "Ready", timeout=60)
    assert model.answer("late") == "yes"

    namespace.apply(on_cards("guidance", "1.7.6"))
    model.wait_until_ready()
    assert uids(namespace) == pods


def test_an_image_that_cannot_be_had_touches_no_pod(namespace, model, on_cards, pods):
    # The node must not look for it anywhere.
    never = {
        "spec": {
            "containers": [{"name": name, "imagePullPolicy": "Never"} for name in ("engine", "compiler")]
        }
    }
    namespace.apply(on_cards("guidance", "1.7.6", engine={"image": "localhost/absent:1"}, podTemplate=never))

    assert "localhost/absent:1" in stall(namespace, "PreflightFailed")
    assert uids(namespace) == pods


def test_an_allowed_upgrade_rolls_under_load_and_fails_no_request(namespace, model, on_cards, pods):
    clients = Clients(namespace, model)

    namespace.apply(on_cards("xgrammar", "0.2.9", rollout={"allowBroken": ["link"]}))
    namespace.until("smd", "granite", "Ready", timeout=2 * START_SECONDS)

    assert clients.outcomes() == ALL_OK
    assert not uids(namespace) & pods
    assert namespace.get("sschema", "link")["status"]["deployments"][0]["enforcement"] == "Partial"
    assert "spec.structuredOutputs.backend" in namespace.events("Restarting")[0]
