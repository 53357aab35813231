import textwrap

import pytest

from spyreform.documents.limits import MAX_LENGTH, MAX_VALUES
from spyreform.documents.yaml_writer import to_yaml
from spyreform.schema.validators import build_validator
from tests.harness.imports import LABELLED_COMPONENTS, OPENAPI
from tests.harness.manifests import closed_object

SCHEMAS = "#/components/schemas"
ACCOUNT = {
    "type": "object",
    "properties": {
        "id": {"$ref": "#/components/schemas/Id"},
        "name": {"type": "boolean"},
        "pin": {"type": "integer", "writeOnly": True},
    },
}
CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.org
  names: {kind: CronTab}
  versions:
    - {name: v1beta1, schema: {openAPIV3Schema: {type: object}}}
    - name: v1
      storage: yes
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations: [{rule: self.min <= self.max}]
              properties:
                mode: {type: integer, maximum: 0777}
                every: {type: string, format: duration}
                ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]}
"""


def api(version="3.0.3", **schemas):
    return {"openapi": version, "components": {"schemas": schemas}}


@pytest.mark.parametrize("name", LABELLED_COMPONENTS)
def test_a_component_keeps_its_meaning(project, name):
    labels = LABELLED_COMPONENTS[name]

    imported = project.imports(str(OPENAPI), f"--pick={name}")

    assert imported.misjudged(labels["x-valid"], labels["x-invalid"]) == []


def test_a_subtype_is_one_object_with_its_parents_fields_first(project):
    schema = project.imports(str(OPENAPI), "--pick=Cat").schema

    assert list(schema["properties"]) == ["kind", "name", "lives"]
    assert "$defs" not in schema


def test_swagger_names_only_the_property(project):
    parent = {"discriminator": "kind", "required": ["kind"], "properties": {"kind": {"type": "string"}}}
    subtype = {
        "allOf": [{"$ref": "#/definitions/Pet"}, {"required": ["lives"]}],
        "x-ms-discriminator-value": "cat",
    }
    broken = {"allOf": [{"$ref": "https://example.com/other.json"}]}
    document = {"swagger": "2.0", "definitions": {"Pet": parent, "Cat": subtype, "Other": broken}}

    imported = project.imports(project.write("api.json", document), "--pick=Pet")

    assert (
        imported.misjudged([{"kind": "cat", "lives": 1}], [{"kind": "cat"}, {"kind": "Cat", "lives": 1}])
        == []
    )


def test_subtypes_are_found_in_other_files(project):
    project.write(
        "pet.json", {"discriminator": {"propertyName": "kind"}, "properties": {"age": {"type": "null"}}}
    )
    project.write("parts/cat.json", {"allOf": [{"$ref": "../pet.json"}, {"required": ["lives"]}]})
    file = project.write("api.json", api(Pet={"$ref": "pet.json"}, Tabby={"$ref": "parts/cat.json"}))

    imported = project.imports(file, "--pick=Pet")

    assert imported.misjudged([{"kind": "Tabby", "lives": 1, "age": None}], [{"kind": "Tabby"}]) == []


def test_a_mapping_that_leads_nowhere_is_named(project):
    parent = {"discriminator": {"propertyName": "kind", "mapping": {"a": "#/components/schemas/Gone"}}}

    message = project.refusal(project.write("api.json", api(Pet=parent)))

    assert (
        "api.json#/components/schemas/Pet: The reference #/components/schemas/Gone leads nowhere" in message
    )


@pytest.mark.parametrize(("version", "applies"), [("3.0.3", False), ("3.1.0", True)])
def test_keywords_beside_a_reference_count_from_3_1(project, version, applies):
    document = api(version, Id={"type": "integer"}, Small={"$ref": "#/components/schemas/Id", "maximum": 1})

    imported = project.imports(project.write("api.json", document), "--pick=Small")

    assert (imported.accepts(2), "maximum is left out" in imported.notes) == (not applies, not applies)


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [
        ([], [True, True, True]),
        (["--body=request"], [True, False, False]),
        (["--body=response"], [False, True, False]),
    ],
)
def test_read_only_and_write_only_follow_the_direction(project, flags, allowed):
    whole = {"allOf": [ACCOUNT, {"required": ["id", "name", "pin"]}]}
    file = project.write("api.json", api(Id={"type": "integer", "readOnly": True}, Account=whole))
    bodies = [{"name": True, "pin": 1}, {"id": 1, "name": True}, {"id": 1, "name": True, "pin": 1}]

    imported = project.imports(file, "--pick=Account", *flags)

    assert list(map(build_validator(imported.schema).is_valid, bodies)) == allowed
    assert ("/properties/id: It is readOnly" in imported.notes) == (not flags)


def test_a_crd_gives_its_stored_version_and_names_what_is_lost(project):
    header = {"apiVersion": "example.org/v1", "kind": "CronTab", "metadata": {"name": "a"}}

    imported = project.imports(project.write("crd.yaml", CRD))

    assert imported.names == ["cron-tab"]
    assert (
        imported.misjudged([header | {"spec": {"mode": 511}}], [header | {"spec": {"mode": 512}}, {}]) == []
    )
    assert "/properties/spec: The rule `self.min <= self.max`" in imported.notes
    assert "/properties/spec/properties/ports: That no two items have the same name" in imported.notes
    assert "Its versions are v1beta1, v1." in project.refusal("crd.yaml", "--pick=other")


def test_a_duration_in_a_crd_is_gos(project):
    resource = {"apiVersion": "example.org/v1", "kind": "CronTab"}
    go, iso = (resource | {"spec": {"every": each}} for each in ("1h30m", "PT1H30M"))

    assert project.imports(project.write("crd.yaml", CRD)).misjudged([go], [iso]) == []


def test_a_crd_with_no_schema_is_refused(project):
    broken = CRD.replace("openAPIV3Schema", "openApiSchema")

    assert "crd.yaml: A CustomResourceDefinition needs" in project.refusal(project.write("crd.yaml", broken))


def test_a_number_that_two_yamls_read_differently_is_named(project):
    imported = project.imports(project.write("s.yaml", "type: [integer, null]\nmaximum: 010\n"))

    assert imported.schema == {"type": ["integer", "null"], "maximum": 10}
    assert "010 is read as 10, and YAML 1.1 reads 8" in imported.notes


def test_a_format_that_nothing_checks_is_named(project):
    imported = project.imports(project.write("s.json", closed_object(a={"type": "string", "format": "iban"})))

    assert "/properties/a: The format iban is not carried over" in imported.notes


@pytest.mark.parametrize("is_list", [False, True])
def test_a_kind_is_picked_from_several_resources(project, is_list):
    resources = ["kind: Namespace\n", CRD, CRD.replace("CronTab", "Backup")]
    items = "".join("- " + textwrap.indent(each, "  ").lstrip() for each in resources)
    file = project.write(
        "install.yaml", f"kind: List\nitems:\n{items}" if is_list else "---\n".join(resources)
    )
    backup = {"apiVersion": "example.org/v1", "kind": "Backup", "spec": {"mode": 511}}

    imported = project.imports(file, "--pick=Backup")

    assert (
        imported.misjudged([backup], [backup | {"kind": "CronTab"}, backup | {"spec": {"mode": 512}}]) == []
    )
    assert project.imports(file, "--pick=Backup/v1beta1").accepts(
        {"apiVersion": "example.org/v1beta1", "kind": "Backup"}
    )
    assert "Its kinds are CronTab, CronTab/v1beta1, CronTab/v1, Backup," in project.refusal(file)


def test_the_bodies_of_an_operation_can_be_picked(project):
    def body(type):
        return {"content": {"text/xml": {"schema": {}}, "application/json": {"schema": {"type": type}}}}

    responses = {"404": body("null"), "201": {"$ref": "#/components/responses/Made"}}
    add = {"operationId": "addPet", "requestBody": body("boolean"), "responses": responses}
    paths = {"/pets": {"parameters": [], "post": add, "get": {"responses": {"200": body("number")}}}}
    components = {"responses": {"Made": body("integer")}}
    file = project.write("api.json", {"openapi": "3.1.0", "paths": paths, "components": components})

    imported = project.imports(
        file, "--pick=addPet.request", "--pick=addPet.response", "--pick=get/pets.response"
    )

    assert imported.names == ["add-pet-request", "add-pet-response", "get-pets-response"]
    assert [each.spec.json_schema for each in imported.resources] == [
        "type: boolean\n",
        "type: integer\n",
        "type: number\n",
    ]


@pytest.mark.parametrize(("pick", "names"), [("request", ["name", "pin"]), ("response", ["id", "name"])])
def test_the_body_of_an_operation_goes_its_own_way(project, pick, names):
    account = ACCOUNT | {"required": ["id", "name", "pin"], "description": "An account."}
    body = {"content": {"*/*": {"schema": {"$ref": f"{SCHEMAS}/Account"}}}}
    paths = {"/": {"post": {"operationId": "open", "requestBody": body, "responses": {"201": body}}}}
    document = api(Id={"type": "integer", "readOnly": True}, Account=account) | {"paths": paths}

    imported = project.imports(project.write("api.json", document), f"--pick=open.{pick}")

    schema = imported.schema["$defs"]["Account"]
    assert (list(schema["properties"]), schema["required"]) == (names, names)
    assert imported.spec.description == "An account."


@pytest.mark.parametrize(
    ("name", "filler"), [("api.json", [0] * MAX_VALUES), ("api.yaml", "a" * MAX_LENGTH)], ids=["json", "yaml"]
)
def test_a_document_may_be_larger_than_a_schema(project, name, filler):
    document = api(Flag={"type": "boolean"}) | {"x-filler": filler}
    file = project.write(name, document if name.endswith("json") else to_yaml(document))

    assert project.imports(file).schema == {"type": "boolean"}


def test_a_hash_that_looks_like_a_huge_number_is_text(project):
    assert project.imports(project.write("s.yaml", "type: string\nenum: [12e4567]\n")).accepts("12e4567")


def test_openapis_own_dialect_is_draft_2020(project):
    flag = {"$schema": "https://spec.openapis.org/oas/3.1/dialect/base", "type": "boolean"}

    assert project.imports(project.write("api.json", api("3.1.0", Flag=flag))).schema == {"type": "boolean"}


def test_bodies_are_found_through_references_and_in_webhooks(project):
    def body(type):
        return {"content": {"application/json": {"schema": {"type": type}}}}

    project.write("paths/body.json", body("boolean"))
    responses = {"200": {"$ref": "../api.json#/components/responses/Done"}}
    add = {"operationId": "add", "requestBody": {"$ref": "body.json"}, "responses": responses}
    project.write("paths/pets.json", {"post": add})
    document = {
        "openapi": "3.1.0",
        "paths": {"/gone": {"$ref": "gone.json"}, "/pets": {"$ref": "paths/pets.json"}},
        "webhooks": {"sold": {"post": {"operationId": "sold", "requestBody": body("number")}}},
        "components": {"responses": {"Done": {"$ref": "#/components/responses/Id"}, "Id": body("integer")}},
    }
    file = project.write("api.json", document)

    picks = ["add.request", "add.response", "sold.request"]
    types = [project.imports(file, f"--pick={each}").schema["type"] for each in picks]

    assert types == ["boolean", "integer", "number"]


def test_swagger_has_the_request_among_the_parameters(project):
    parameters = [{"in": "query", "name": "dry", "type": "string"}, {"$ref": "#/parameters/Flag"}]
    document = {
        "swagger": "2.0",
        "parameters": {"Flag": {"in": "body", "name": "flag", "schema": {"type": "boolean"}}},
        "paths": {"/flag": {"put": {"parameters": parameters}}},
    }

    imported = project.imports(project.write("api.json", document), "--pick=put/flag.request")

    assert imported.schema == {"type": "boolean"}


def test_a_recursive_reference_means_the_component_with_the_anchor(project):
    tree = {"$recursiveAnchor": True, "type": "array", "items": {"$recursiveRef": "#"}}
    file = project.write(
        "api.json", api("3.1.0", Tree=tree, Park=closed_object(oak={"$ref": f"{SCHEMAS}/Tree"}))
    )

    imported = project.imports(file, "--pick=Park")

    assert imported.misjudged([{"oak": [[], [[]]]}], [{"oak": [{"oak": []}]}]) == []


def test_a_union_with_a_discriminator_may_hold_another(project):
    def union(*names):
        branches = [{"$ref": f"{SCHEMAS}/{each}"} for each in names]
        return {"oneOf": branches, "discriminator": {"propertyName": "kind"}}

    animals = {
        name: {"properties": {"kind": {"type": "string"}, "home": {"properties": {name: {"type": "null"}}}}}
        for name in ("Cat", "Dog", "Fox")
    }
    file = project.write("api.json", api(Animal=union("Pet", "Fox"), Pet=union("Cat", "Dog"), **animals))
    at_home, astray = ({"kind": "Cat", "home": {name: None}} for name in ("Cat", "Dog"))

    imported = project.imports(file, "--pick=Animal")

    assert imported.misjudged([at_home, {"kind": "Fox"}], [astray, {"kind": "Pet"}, {}]) == []
    assert "`check` will" not in imported.notes
