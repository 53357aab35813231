"""`check` runs the CRDs' own rules."""

import pytest
import yaml

from spyreform.api.crd import definitions
from spyreform.api.schema import StructuredSchemaSpec
from spyreform.rules import Expression
from spyreform.rules.schema_types import schema_type
from spyreform.schema.keywords import subschemas
from spyreform_cli.admission import admit
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import manifests_in
from tests.harness.manifests import deployment, schema


def read(resource):
    return manifests_in([("a.yaml", yaml.safe_dump(resource))])


def test_every_rule_of_the_crds_compiles():
    roots = [each["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for each in definitions()]

    compiled = [
        Expression(each["rule"], schema_type(node))
        for root in roots
        for _, node in subschemas(root)
        for each in node.get("x-kubernetes-validations", ())
    ]

    assert len(compiled) > 20


@pytest.mark.parametrize(
    ("resource", "cause"),
    [
        (deployment("granite-3.3"), "the name is also the Service's"),
        (deployment(structuredOutputs={"enableInReasoning": True}), "needs a reasoningParser"),
        (deployment(engine={"image": "example.com:5000/engine"}), "engine.image floats"),
        (deployment(spyre={"cards": 3, "resourceName": "ibm.com/spyre_pf_tier0"}), "an even number"),
        (deployment(rollout={"maxUnavailable": "0%"}), "cannot both be zero"),
        (
            deployment(schemas={"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}),
            "need values",
        ),
    ],
)
def test_a_deployment_that_the_api_server_would_refuse_is_refused(resource, cause):
    with pytest.raises(CliError, match=rf"a\.yaml:\d+: .*{cause}"):
        read(resource)


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"environment": "development", "engine": {"image": "engine:latest"}},
        {"rollout": {"maxSurge": "25%"}},
    ],
)
def test_defaults_are_filled_in_first(spec):
    assert len(read(deployment(**spec)).deployments) == 1


def test_an_error_points_at_the_field_that_its_message_names():
    [manifest] = read(schema("s", regex="a", generation={"maxTokens": 9, "retryMaxTokens": 8})).schemas

    assert [each.pointer for each in manifest.field_errors] == ["/spec/generation/retryMaxTokens"]


def test_two_constraints_keep_their_own_code():
    [manifest] = read(schema("s", regex="a", choice=["a"])).schemas

    assert [each.code for each in manifest.field_errors] == ["not_one_constraint"]


@pytest.mark.parametrize(
    ("field", "fix"), [("messageExpression", "as message"), ("fieldPath", "name the field in message")]
)
def test_a_field_that_kubernetes_rules_have_is_answered_with_ours(field, fix):
    resource = schema("a", choice=["a"], validations=[{"name": "r", "rule": "true", field: "x"}])

    _, _, [error] = admit(resource, StructuredSchemaSpec)

    assert fix in error.fix
