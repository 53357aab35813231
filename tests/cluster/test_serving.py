"""From `kubectl apply` to an answer by name. The tests share one pod, and each brings its own schemas."""

import json
import re
from pathlib import Path

import pytest

from tests.cluster.model import START_SECONDS
from tests.harness.checking import by_name, check
from tests.harness.manifests import closed_object, schema, slow_to_compile
from tests.harness.namespace import condition
from tests.harness.waiting import eventually

KEYWORD_PROBES = Path(__file__).parents[1] / "data/keyword-probes.jsonl"


def watch_until_routed(model):
    """The pod's phase and the slow schema's state, with whether the Service had an endpoint just before."""
    seen = []

    def routed():
        has_endpoint, report = model.has_endpoint(), model.report()
        states = [each["state"] for key, each in report.get("schemas", {}).items() if key.endswith("/slow")]
        seen.append((has_endpoint, report.get("phase"), *states))
        return has_endpoint

    eventually(routed, timeout=START_SECONDS, interval=0.3)
    return seen


@pytest.fixture(scope="module", autouse=True)
def start(namespace, model):
    namespace.apply(schema("slow", jsonSchema=slow_to_compile()), model.manifest())
    seen = watch_until_routed(model)
    model.wait_until_ready()
    return seen


def apply_and_wait(namespace, *manifests):
    """As a user would, with nothing but kubectl between the change and the call."""
    namespace.apply(*manifests)
    names = [f"structuredschema/{each['metadata']['name']}" for each in manifests]
    namespace.kubectl("wait", "--for=condition=Ready", "--timeout=60s", *names)


def test_the_service_has_no_endpoint_until_a_slow_schema_is_warm(start):
    assert (False, "Warming", "Warming") in start
    assert start[-1] == (True, "Ready", "Serving")


def test_a_request_sends_the_engine_the_text_that_was_warmed(namespace, model):
    def schemas_received():
        return re.findall(r"StructuredOutputsParams\(json=('.*?field_0.*?'), regex=", model.log("engine"))

    [warmed] = schemas_received()

    model.chat("slow", max_tokens=2)

    eventually(lambda: len(schemas_received()) > 1)
    assert set(schemas_received()) == {warmed}


def test_schemas_of_every_kind_come_change_and_go_without_a_restart(namespace, model):
    before = model.restarts()
    tag = {"type": "tag", "begin": "<a>", "content": {"type": "const_string", "value": "x"}, "end": "</a>"}
    kinds = {
        "json": ({"jsonSchema": closed_object(late={"type": "boolean"})}, r'\{"late": ?(true|false)\}'),
        "regex": ({"regex": "[0-9]{4}-[0-9]{2}\n"}, "[0-9]{4}-[0-9]{2}"),
        "choice": ({"choice": ["dünn", "晴れ"]}, "dünn|晴れ"),
        "grammar": ({"grammar": 'root ::= "SELECT " column\ncolumn ::= "a" | "b"'}, "SELECT [ab]"),
        "tag": ({"structuralTag": json.dumps({"type": "structural_tag", "format": tag})}, "<a>x</a>"),
    }

    apply_and_wait(namespace, *(schema(name, **spec) for name, (spec, _) in kinds.items()))
    for name, (_, expected) in kinds.items():
        assert re.fullmatch(expected, model.answer(name)), name
    listed = {each["id"] for each in json.loads(model.request("/v1/schemas")[1])["data"]}
    assert {name.rpartition("/")[2] for name in listed} >= set(kinds)

    apply_and_wait(namespace, schema("choice", choice=["dünn"]))
    assert {model.answer("choice") for _ in range(5)} == {"dünn"}

    namespace.kubectl("delete", "sschema", "choice")
    eventually(lambda: model.chat("choice")[0] == 404)
    assert model.restarts() == before


def test_property_order_and_null_survive_from_kubectl_to_the_output(namespace, model):
    namespace.apply("""
apiVersion: spyreform.dev/v1alpha1
kind: StructuredSchema
metadata: {name: ordered}
spec:
  jsonSchema: |
    type: object
    properties:
      zebra: {const: null}
      y: {const: no}
      apple: {const: 1}
    required: [apple, y, zebra]
    additionalProperties: false
""")
    namespace.until("sschema", "ordered", "Ready")

    assert list(json.loads(model.answer("ordered")).items()) == [("zebra", None), ("y", "no"), ("apple", 1)]


@pytest.mark.parametrize("stream", [False, True])
def test_text_completions_take_a_name(namespace, model, stream):
    apply_and_wait(namespace, schema("code", regex="[A-Z]{3}-[0-9]{3}"))
    body = {"model": "tiny", "prompt": "Go", "structured_outputs": {"name": "code"}, "stream": stream}

    _, text = model.request("/v1/completions", body)

    chunks = re.findall(r"^data: (\{.*)$", text, re.MULTILINE) if stream else [text]
    output = "".join(choice["text"] for chunk in chunks for choice in json.loads(chunk)["choices"])
    assert re.fullmatch("[A-Z]{3}-[0-9]{3}", output)


def test_staging_rejects_what_production_serves_as_partial(namespace, model):
    before = model.restarts()
    days = {"type": "array", "items": {"type": "integer"}, "maxItems": 3, "uniqueItems": True}
    apply_and_wait(namespace, schema("days", jsonSchema=closed_object(days=days)))
    assert namespace.get("sschema", "days")["status"]["deployments"][0]["enforcement"] == "Partial"

    namespace.apply(model.manifest(environment="staging", rollout={"allowBroken": ["days"]}))

    stalled = namespace.until("sschema", "days", "Stalled", "Rejected", timeout=180)
    assert "/properties/days/uniqueItems" in condition(stalled, "Stalled")["message"]
    eventually(lambda: any("/properties/days/uniqueItems" in each for each in namespace.events("Rejected")))
    # Until the catalog says that no replica serves it, this one answers 503.
    eventually(lambda: model.chat("days")[0] == 400, timeout=180)

    namespace.apply(model.manifest())
    namespace.until("sschema", "days", "Ready", timeout=180)
    assert model.restarts() == before


def test_check_gives_the_clusters_verdicts(namespace, model, tmp_path):
    probes = [json.loads(line)["schema"] for line in KEYWORD_PROBES.read_text().splitlines()]
    specs = [{"jsonSchema": each} for each in probes] + [
        {"regex": "(a"},
        {"jsonSchema": "type: strnig"},
        {"jsonSchema": "{"},
        {"choice": ["a"], "examples": {"valid": ["b"]}},
    ]
    schemas = [schema(f"probe-{number}", {"probe": "true"}, **spec) for number, spec in enumerate(specs)]
    (tmp_path / "all.json").write_text(json.dumps([model.manifest(), *schemas]))
    namespace.apply(*schemas)

    checked = by_name(check("--format=json", "all.json", cwd=tmp_path)).values()

    def settled():
        found = namespace.list("sschema", "probe")
        assert all(condition(each, "Ready") and not condition(each, "Reconciling") for each in found)
        return found

    def findings(*groups):
        # Only the pod has the real tokenizer, and with it the real compile time.
        return {(each["code"], each.get("pointer", "")) for group in groups for each in group} - {
            ("slow_compile", "")
        }

    in_cluster = {}
    for each in eventually(settled, timeout=300, interval=1):
        status = each["status"]
        [verdict] = status["deployments"]
        in_cluster[each["metadata"]["name"]] = (
            status.get("revision"),
            verdict.get("enforcement"),
            findings(status["findings"], verdict["findings"]),
        )
    namespace.kubectl("delete", "sschema", "--selector=probe", "--wait=false")
    offline = {
        each["name"]: (each["revision"], each["enforcement"], findings(each["findings"])) for each in checked
    }
    assert offline == in_cluster
    assert {enforcement for _, enforcement, _ in offline.values()} == {"Full", "Partial", None}


def test_the_engine_is_out_of_reach_and_the_pod_has_no_token(installed, namespace, model):
    pod = model.pod()
    could_not_connect = 7

    direct = installed.curl("--max-time", "5", f"http://{pod['status']['podIP']}:8001/health", check=False)
    script = "import os; print(os.getuid(), os.path.exists('/var/run/secrets'))"
    inside = namespace.kubectl(
        "exec", pod["metadata"]["name"], "--container=engine", "--", "python3", "-c", script
    )

    assert direct.returncode == could_not_connect
    assert model.request("/invocations", {"prompt": "x"})[0] == 404
    assert inside.stdout.split() == ["1000710000", "False"]


def test_a_bad_edit_leaves_the_last_good_revision_also_after_the_sidecar_restarts(
    installed, namespace, model
):
    apply_and_wait(namespace, schema("letter", regex="g"))
    uid, before = model.restarts()

    namespace.apply(schema("letter", regex="(g", compatibility="None"))
    namespace.until("sschema", "letter", "Stalled", timeout=60)
    assert model.answer("letter") == "g"

    installed.kill_container(model.pod(), "sidecar")
    eventually(lambda: model.restarts() == (uid, before | {"sidecar": before["sidecar"] + 1}), timeout=60)
    eventually(lambda: model.report().get("phase") == "Ready", timeout=START_SECONDS)
    model.wait_until_ready()
    assert model.answer("letter") == "g"


def test_after_an_engine_restart_the_pod_warms_again_before_it_is_ready(installed, namespace, model):
    installed.kill_container(model.pod(), "engine")
    eventually(lambda: not model.has_endpoint())

    seen = watch_until_routed(model)

    assert (False, "Warming", "Warming") in seen
    assert seen[-1] == (True, "Ready", "Serving")
    assert "field_0" in model.log("engine")
