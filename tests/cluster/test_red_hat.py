"""The engine's image, whose entrypoint is Red Hat's, from its start to a call from outside through TLS."""

import json
import re
import subprocess
from functools import partial

import pytest

from hack.machine import run
from tests.cluster import traefik
from tests.cluster.model import START_SECONDS
from tests.harness.manifests import closed_object, schema
from tests.harness.namespace import condition
from tests.harness.other_crds import UPSTREAM, install_other_crds
from tests.harness.waiting import eventually

HOST, KEY = "granite.example.com", "sk-outside"
LONG = "(a[0-9]){450}"


@pytest.fixture(scope="module")
def keyed(model):
    """With no variables of the tests' own, so that vLLM starts on the empty cache that users have."""
    return partial(model.manifest, engine={"env": []}, tenants={"keysSecretName": "keys"})


@pytest.fixture(scope="module", autouse=True)
def serving(namespace, model, keyed):
    namespace.kubectl("create", "secret", "generic", "keys", f"--from-literal={namespace.name}={KEY}")
    triage = schema("triage", jsonSchema=closed_object(severity={"enum": ["sev1", "sev2"]}))
    namespace.apply(keyed(), triage, schema("long", regex=LONG))
    model.wait_until_ready()
    namespace.until("sschema", "triage", "Ready")


@pytest.fixture(scope="module")
def from_outside(installed, namespace, tmp_path_factory):
    """Gives the command line for a request through the controller, with its certificate checked."""
    if UPSTREAM:
        install_other_crds(installed)
    secret, certificate = traefik.tls_secret(tmp_path_factory.mktemp("tls"), HOST)
    namespace.apply(secret, *(traefik.gateway() if UPSTREAM else ()))
    address = traefik.start_traefik(installed, namespace)
    run(*installed.on_node("tee", "/run/outside.crt"), input=certificate)

    def command(path, body=None, key=KEY):
        return installed.curl_command(
            *("--no-buffer", "--max-time", "120", "--cacert", "/run/outside.crt"),
            *("--resolve", f"{HOST}:{traefik.PORT}:{address}", "--header", f"Authorization: Bearer {key}"),
            *(
                ("--header", "Content-Type: application/json", "--data-binary", json.dumps(body))
                if body
                else ()
            ),
            f"https://{HOST}:{traefik.PORT}{path}",
        )

    return command


def test_the_model_that_was_asked_for_answers_by_name(model):
    assert json.loads(model.answer("triage", KEY))["severity"] in ("sev1", "sev2")

    [card] = json.loads(model.request("/v1/models", key=KEY)[1])["data"]
    assert (card["id"], card["root"]) == ("tiny", "/mnt/model")
    assert "The cards are set up." in model.log("engine")


@pytest.mark.parametrize(
    "way",
    [
        pytest.param({"ingress": {"tlsSecretName": "tls"}}, id="Ingress"),
        pytest.param(
            {"httpRoute": {"parentRef": {"name": "traefik", "sectionName": "https"}}},
            id="HTTPRoute",
            marks=pytest.mark.skipif(
                not UPSTREAM, reason="a gateway needs the real CRDs, from UPSTREAM_CRDS"
            ),
        ),
    ],
)
def test_a_stream_passes_through_a_real_controller_as_it_is_written(
    namespace, model, keyed, from_outside, way
):
    def answer(*request, **options):
        return run(*from_outside(*request, **options), check=False).stdout

    def is_reachable():
        return '"tokens"' in answer("/tokenize", {"prompt": "Go"})

    before = model.restarts()
    namespace.apply(keyed(expose={"host": HOST, **way}))
    eventually(is_reachable, timeout=60)

    body = {"model": "tiny:long", "prompt": "Go", "max_tokens": 950, "stream": True}
    with subprocess.Popen(from_outside("/v1/completions", body), stdout=subprocess.PIPE, text=True) as stream:
        first = stream.stdout.readline()
        eventually(lambda: 'model_name="tiny"} 1.0' in model.request("/metrics")[1])
        lines = [first, *stream.stdout]

    events = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: {")]
    assert re.fullmatch(LONG, "".join(event["choices"][0]["text"] for event in events))
    assert "invalid_api_key" in answer("/v1/models", key="wrong")
    assert "404" in answer("/metrics")
    assert (model.wait_until_ready()["status"]["externalUrl"], model.restarts()) == (
        f"https://{HOST}/v1",
        before,
    )
    namespace.apply(keyed())
    eventually(lambda: not is_reachable(), timeout=60)


def test_the_preflight_runs_from_this_image_with_no_card(namespace, keyed):
    namespace.apply(keyed(engine={"env": [], "versions": {"backend": "0.0.1"}}))

    blocked = namespace.until("smd", "granite", "Stalled", "UpgradeBlocked", timeout=START_SECONDS)

    assert "backend is pinned to 0.0.1" in condition(blocked, "Stalled")["message"]
    assert (
        "Ready to compile"
        in namespace.kubectl("logs", namespace.pods("preflight")[0]["metadata"]["name"], "-ccompiler").stdout
    )
