"""What is refused, and what is filled in, from a deployment's spec alone."""

import pytest

from spyreform.api.deployment import SpyreModelDeployment
from spyreform.engine.shapes import shape_of
from spyreform.engine.support import refusal
from tests.harness.manifests import deployment

MISTRAL = "mistralai/Mistral-Small-3.2-24B-Instruct-2506"
ANY_SHAPE = {"name": "SENDNN_INFERENCE_REQUIRE_KNOWN_CONFIG", "value": "0"}


def spec(cards=1, architecture="amd64", engine=None, outputs=None, **model):
    manifest = deployment(
        spyre={"cards": cards, "architecture": architecture},
        model=model,
        engine=engine or {},
        structuredOutputs=outputs or {},
    )
    return SpyreModelDeployment.model_validate(manifest).spec


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        ({}, (1, 8192, 4)),
        ({"maxNumSeqs": 16}, (1, 3072, 16)),
        ({"maxModelLen": 3072}, (1, 3072, 16)),
        ({"cards": 4}, (4, 32768, 32)),
        ({"cards": 4, "name": "mirror/Granite-3.3-8b-instruct-FP8", "maxNumSeqs": 4}, (4, 16384, 4)),
        ({"cards": 2, "name": MISTRAL, "architecture": "ppc64le"}, (2, 8192, 32)),
        ({"name": "unknown", "maxModelLen": 1024}, (1, 1024, None)),
        ({"cards": 0}, (0, 2048, 4)),
        ({"cards": 0, "maxModelLen": 65536}, (0, 65536, 4)),
    ],
)
def test_what_is_left_out_of_a_shape_comes_from_the_plugins_list(given, shape):
    assert (shape_of(spec(**given)), refusal(spec(**given))) == (shape, None)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"maxModelLen": 32768},
            "one of {cards: 1, maxModelLen: 8192, maxNumSeqs: 4}, {cards: 1, maxModelLen: 3072",
        ),
        ({"maxModelLen": 8192, "maxNumSeqs": 16}, "with {cards: 1, maxModelLen: 8192, maxNumSeqs: 16}"),
        ({"cards": 3}, "with {cards: 3}"),
        ({"cards": 4, "name": MISTRAL, "architecture": "s390x"}, "on s390x"),
        ({"name": "unknown", "maxModelLen": 65536}, "at most 32768"),
        ({"name": "unknown", "maxNumSeqs": 64}, "at most 32."),
        ({"maxNumSeqs": 64, "engine": {"env": [ANY_SHAPE]}}, "at most 32."),
    ],
)
def test_a_shape_that_the_plugin_does_not_support_is_refused(given, cause):
    refused = refusal(spec(**given))

    assert refused.reason == "UnsupportedShape"
    assert cause in refused.message


@pytest.mark.parametrize(
    ("name", "value", "admitted"),
    [
        ("SENDNN_INFERENCE_REQUIRE_KNOWN_CONFIG", "0", True),
        ("SENDNN_INFERENCE_REQUIRE_KNOWN_CONFIG", "1", False),
        ("SENDNN_INFERENCE_MODEL_CONFIG_FILE", "/etc/models.yaml", True),
    ],
)
def test_the_plugins_own_variables_admit_another_shape(name, value, admitted):
    engine = {"env": [{"name": name, "value": value}]}

    assert (refusal(spec(maxModelLen=2048, engine=engine)) is None) is admitted


@pytest.mark.parametrize(("backend", "cause"), [("outlines", "end token"), ("lm-format-enforcer", "imports")])
def test_a_backend_that_cannot_work_is_refused_with_the_cause(backend, cause):
    refused = refusal(spec(outputs={"backend": backend}))

    assert refused.reason == "BackendBroken"
    assert cause in refused.message
    assert "Use xgrammar or guidance" in refused.message


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model": {"source": {}}}, "FloatingWeights"),
        (
            {"model": {"source": {"huggingFace": {"revision": "main"}}}, "environment": "staging"},
            "FloatingWeights",
        ),
        ({"model": {"source": {}}, "environment": "development"}, None),
        ({"model": {"source": {"persistentVolumeClaim": {"claimName": "models"}}}}, None),
        ({"schemas": {"namespaceSelector": {}}}, "IdentityRequired"),
        ({"schemas": {"namespaceSelector": {}}, "tenants": {"anonymous": True}}, None),
        ({"schemas": {"namespaceSelector": {}}, "tenants": {"serviceAccounts": {"audience": "a"}}}, None),
        ({"schemas": {"namespaceSelector": {}}, "tenants": {"keysSecretName": "keys"}}, None),
        ({"structuredOutputs": {"reasoningParser": "granite"}}, "InvalidSpec"),
        ({"structuredOutputs": {"reasoningParser": "granite", "enableInReasoning": True}}, None),
    ],
)
def test_what_is_not_safe_by_default_is_refused(change, reason):
    refused = refusal(SpyreModelDeployment.model_validate(deployment(**change)).spec)

    assert (refused and refused.reason) == reason
