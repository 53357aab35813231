import json
import select
import socket
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spyreform.documents import compact_json, parse_document
from spyreform.documents.kubectl_text import read_stream
from spyreform.documents.yaml_writer import to_yaml
from spyreform.schema.validators import build_validator
from tests.harness.manifests import closed_object
from tests.harness.random_values import mutated, random_value

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
TICKET = {"description": "Sorts a ticket.\n\nMore."} | closed_object(
    zone={"enum": ["no", "on", "2024-01-01", "1e3", "晴れ", None]}, amount={"type": "number"}
)


def test_the_manifest_is_tidy_and_in_the_authors_order(project):
    imported = project.imports(project.write("SupportTicket.schema.json", TICKET), "-n", "support")

    assert imported.text == (
        "apiVersion: spyreform.dev/v1alpha1\n"
        "kind: StructuredSchema\n"
        "metadata:\n"
        "  name: support-ticket\n"
        "  namespace: support\n"
        "spec:\n"
        "  description: Sorts a ticket.\n"
        "  jsonSchema: |\n"
        "    description: |-\n"
        "      Sorts a ticket.\n\n"
        "      More.\n"
        "    type: object\n"
        "    properties:\n"
        "      zone: {enum: ['no', 'on', '2024-01-01', '1e3', 晴れ, null]}\n"
        "      amount: {type: number}\n"
        "    required: [zone, amount]\n"
        "    additionalProperties: false\n"
        "  generation:\n"
        "    describeInPrompt: true\n"
    )


tricky = st.sampled_from(
    ["y", "No", "null", "<<", "0o7", "a: b", "a #b", "- a", "a ", "a\n", " a\nb", "a\x85b"]
)
texts = tricky | st.text(max_size=8) | st.text(" \n\t:#,[{'\"a?-", max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(texts, values, min_size=1, max_size=3), texts)
def test_any_value_survives_both_layers_of_yaml(schema, description):
    spec = {"description": description, "jsonSchema": to_yaml(schema, compact=True), "choice": [description]}

    [document] = read_stream(to_yaml(spec))

    assert document.value == spec
    assert compact_json(parse_document(spec["jsonSchema"])) == compact_json(schema)


def test_a_no_break_space_leaves_the_schema_a_block(project):
    imported = project.imports(project.write("s.json", {"const": "5\xa0kg"}))

    assert "jsonSchema: |" in imported.text
    assert imported.accepts("5\xa0kg")


def test_numbers_are_not_rounded(project):
    text = '{"type":"number","maximum":0.12345678901234567890123,"minimum":-12345678901234567890123}'

    assert compact_json(project.imports(project.write("n.json", text)).schema) == text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ticket.json", b"\xef\xbb\xbf" + json.dumps(TICKET, indent="\t").replace("\n", "\r\n").encode()),
        ("ticket.JSON", json.dumps(TICKET, ensure_ascii=False)),
        ("ticket.txt", json.dumps(TICKET)),
        ("ticket.yml", f"# Ours.\n---\n{to_yaml(TICKET)}".replace("\n", "\r\n")),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_manifest(project, name, content):
    clean = project.imports("-", "--name=ticket", input=json.dumps(TICKET))

    assert project.imports(project.write(name, content)).text == clean.text


def test_references_to_files_are_bundled(project):
    project.write("parts/money.yaml", "type: integer\nminimum: 0\n")
    project.write(
        "parts/my line.json", closed_object(price={"$ref": "money.yaml"}, part={"$ref": "../order.json"})
    )
    project.write("lib.json", {"$defs": {"money": {"$anchor": "code", "enum": ["EUR"]}, "unused": {}}})
    order = {
        "properties": {
            "line": {"$ref": "parts/my%20line.json"},
            "total": {"$ref": "./parts/money.yaml"},
            "currency": {"$ref": "lib.json#code"},
            "$ref": {"const": {"$ref": "data, and no reference"}},
        }
    }

    imported = project.imports(project.write("order.json", order))

    assert list(imported.schema["$defs"]) == ["my_line", "money", "money_2"]
    assert list(imported.schema["properties"]) == list(order["properties"])
    assert imported.accepts({"line": {"price": 1, "part": {"total": 2}}, "currency": "EUR"})
    assert not imported.accepts({"line": {"price": 1, "part": {"total": -2}}})
    assert not imported.accepts({"currency": 1})


def test_a_schema_that_is_whole_already_is_unchanged(project):
    schema = {
        "$schema": DRAFT_7,
        "type": "array",
        "items": [{"$ref": "#/definitions/a~1b%20c"}, {"$ref": "#"}],
        "definitions": {"a/b c": {"type": "null"}, "unused": True},
    }

    assert compact_json(project.imports(project.write("s.json", schema)).schema) == compact_json(schema)


def test_files_that_are_published_together_are_found_by_their_ids(project):
    project.write("a.json", {"$id": "https://example.com/v1/a.json", "type": "integer"})
    parts = closed_object(one={"$ref": "a.json"}, two={"$ref": "https://example.com/v1/a.json"})

    imported = project.imports(project.write("b.json", {"$id": "https://example.com/v1/b.json", **parts}))

    assert imported.schema["$defs"] == {"a": {"type": "integer"}}


def test_each_file_keeps_the_meaning_of_its_own_draft(project):
    positive = {"type": "number", "minimum": 0, "exclusiveMinimum": True, "const": "not in draft 4"}
    project.write("pair.json", {"$schema": DRAFT_4, "items": [positive], "additionalItems": False})
    root = {
        "$schema": DRAFT_7,
        "properties": {"pair": {"$ref": "pair.json", "maxItems": 0}},
        "dependencies": {"pair": ["unit"]},
    }

    imported = project.imports(project.write("root.json", root))

    assert "$schema" not in imported.schema
    assert imported.accepts({"pair": [1], "unit": "m"})
    assert not any(
        map(imported.accepts, [{"pair": [0], "unit": 1}, {"pair": [1, 1], "unit": 1}, {"pair": []}])
    )


def test_a_remote_reference_is_refused_and_never_fetched(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.json"

        message = project.refusal(project.write("s.json", closed_object(a={"$ref": url})))

        assert select.select([server], [], [], 0)[0] == []
    assert f"s.json#/properties/a: {url} is not a local file" in message


def test_definitions_can_be_picked(project):
    definitions = {"Id": {"type": "integer"}, "HTTPError": closed_object(id={"$ref": "#/$defs/Id"})}
    file = project.write("types.json", {"$defs": definitions})

    assert "--pick NAME. Its definitions are Id, HTTPError." in project.refusal(file)
    assert project.imports(file, "--pick=HTTPError", "--pick=Id").names == ["http-error", "id"]
    assert not project.imports(file, "--pick=HTTPError").accepts({"id": "one"})


def test_bounds_go_only_where_there_are_none(project):
    schema = closed_object(
        free={"type": ["string", "null"]},
        own={"type": "string", "maxLength": 99},
        long={"type": "string", "minLength": 50},
        list={"type": "array", "items": {"not": {"type": "string"}}},
    )

    imported = project.imports(project.write("s.json", schema), "--max-length=10", "--max-items=3")

    assert imported.schema["properties"] == {
        "free": {"type": ["string", "null"], "maxLength": 10},
        "own": {"type": "string", "maxLength": 99},
        "long": {"type": "string", "minLength": 50, "maxLength": 50},
        "list": {"type": "array", "items": {"not": {"type": "string"}}, "maxItems": 3},
    }


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("", [], "s.json: It is empty"),
        ('{"type": "object",\n}', [], "line 2"),
        ('{"type": "string", "type": "null"}', [], "'type' appears twice"),
        ('{"type": "string"}'.encode("utf-16"), [], "not UTF-8"),
        ({"type": "bug", "items": [{"sku": 1}]}, [], "--from examples"),
        ({"kind": "StructuredSchema", "spec": {}}, [], "a StructuredSchema already"),
        (
            {"type": "string"},
            ["https://example.com/s.json"],
            "https://example.com/s.json: Nothing is fetched",
        ),
        ([1], ["--from=schema"], "is an object"),
        ({"type": "string", "maxLength": "ten"}, [], "/maxLength: This is not valid JSON Schema"),
        ({"$ref": "gone.json"}, [], "gone.json: No such file or directory. It is referred to at s.json#"),
        ({"$ref": "#/$defs/\x1b[2J"}, [], r"#/$defs/\x1b[2J leads nowhere"),
        ({"$ref": None}, [], "$ref must be text"),
        ({"type": "null", "$defs": []}, [], "$defs must be an object"),
        ({"type": "null", "$id": "http://["}, [], "$id is malformed"),
        ({"$ref": "#"}, [], "refers to itself"),
        ({"type": "array", "items": {"$dynamicRef": "#a"}}, [], "s.json#/items: $dynamicRef"),
        ({"type": "string"}, ["--name=My Schema"], "not a valid name"),
        ({"type": "string"}, ["--namespace=My Team"], "not a valid namespace"),
        ({"type": "string"}, ["s.json"], "2 schemas would be named s"),
    ],
)
def test_bad_input_is_refused_with_its_cause(project, content, flags, cause):
    assert cause in project.refusal(project.write("s.json", content), *flags)


def test_standard_input_needs_a_title_or_a_name(project):
    assert "--name" in project.refusal("-", input='{"type": "null"}')
    assert project.imports("-", input='{"type": "null", "title": "Café order"}').names == ["cafe-order"]


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("größe", "grosse"),
        ("gro\u0308ße", "grosse"),
        ("ØlÆble", "ol-aeble"),
        ("żółć_cœur", "zolc-coeur"),
        ("Kay\u0131t\u2013Þing", "kayit-thing"),
    ],
)
def test_a_name_loses_no_letter(project, stem, name):
    assert project.imports(project.write(f"{stem}.json", {"type": "boolean"})).names == [name]


@pytest.mark.parametrize("stem", ["订单", "заказ-v2"])
def test_a_name_in_another_script_is_asked_for(project, stem):
    assert "--name" in project.refusal(project.write(f"{stem}.json", {"type": "boolean"}))


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("t.ts", "z.toJSONSchema"),
        ("t.ts:Ticket", "z.toJSONSchema"),
        ("t.mjs", "z.toJSONSchema"),
        ("t.graphql", "make a JSON Schema of a .graphql file"),
    ],
)
def test_source_code_is_not_taken_for_broken_yaml(project, source, advice):
    project.write(source.partition(":")[0], "interface Ticket {\n  id: string;\n  open: boolean;\n}\n")

    assert advice in project.refusal(source)


def test_nullable_is_restated_under_a_named_draft_too(project):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "nullable": True}

    imported = project.imports(project.write("note.json", schema), "--no-default-bounds")

    assert imported.schema == {"$schema": schema["$schema"], "type": ["string", "null"]}


def test_an_invalid_schema_gets_the_fix_that_check_gives(project):
    assert "Did you mean object?" in project.refusal(
        project.write("a.json", {"type": "Object", "properties": {}})
    )


def test_a_mistake_that_check_rejects_is_named(project):
    notes = project.imports(project.write("a.json", {"type": "string", "minlength": 5})).notes

    assert "/minlength: `check` will reject this. minlength is not a keyword" in notes


def test_a_schema_that_no_value_meets_is_refused(project):
    message = project.refusal(project.write("a.json", {"type": "string", "enum": [1, 2]}))

    assert message.startswith("a.json: /enum: The type is string, so the model can never write 1,2.")


def test_faults_that_change_no_meaning_are_dropped(project):
    text = "type: boolean\ndescription:\nexamples: {on: {value: true}}\nrequired: [a, b, a]\n"

    assert project.imports(project.write("a.yaml", text)).schema == {
        "type": "boolean",
        "required": ["a", "b"],
    }


def test_branches_that_overlap_in_their_own_properties_are_not_changed(project):
    a, b = {"a": {"type": "integer"}}, {"b": {"type": "integer"}}
    branches = [{"properties": a, "required": ["a"]}, {"properties": a | b, "required": ["a", "b"]}]

    imported = project.imports(project.write("s.json", {"type": "object", "oneOf": branches}))

    assert imported.misjudged([{"a": 1}], [{"a": 1, "b": 1}]) == []


def test_an_empty_format_is_dropped(project):
    imported = project.imports(project.write("s.json", {"type": "string", "format": "", "required": False}))

    assert (imported.schema, "format" in imported.notes) == ({"type": "string", "maxLength": 10_000}, False)


def test_a_posix_class_beside_others_is_restated(project):
    imported = project.imports(project.write("s.json", {"type": "string", "pattern": r"^[^[:punct:]\s]$"}))

    assert (imported.misjudged(["a"], ["!", " "]), imported.notes) == ([], "")


@pytest.mark.parametrize(("other", "keyword"), [("date-time", "anyOf"), ("hostname", "oneOf")])
def test_a_choice_of_formats_is_any_of_if_no_text_has_both(project, other, keyword):
    branches = [{"type": "string", "format": each} for each in ("date", other)]

    imported = project.imports(project.write("s.json", {"oneOf": branches}))

    assert (imported.schema, "will warn" in imported.notes) == ({keyword: branches}, keyword == "oneOf")


def test_formats_with_no_type_share_every_other_value(project):
    schema = {"oneOf": [{"format": "ipv4"}, {"format": "ipv6"}]}

    assert project.imports(project.write("s.json", schema)).misjudged(["::1"], [7]) == []


def test_an_email_address_is_bounded_with_a_note_unless_that_is_declined(project):
    source = {"type": "string", "format": "email", "maxLength": 254}
    file, random = project.write("s.json", source), Random(0)

    imported = project.imports(file)

    texts = [random_value(imported.schema, imported.schema, random) for _ in range(500)]
    texts += [mutated(each, random) for each in texts] + ["a" * 65 + "@b.org", "a@xn--0.org"]
    allowed = list(filter(build_validator(imported.schema).is_valid, texts))
    assert len(allowed) > 50
    assert all(map(build_validator(source).is_valid, allowed))
    assert imported.accepts("o'neil.jo+news@mail.example-shop.co.uk")
    assert imported.notes.startswith("/: Only email addresses of the usual form and at most 64 characters")
    assert project.imports(file, "--no-default-bounds").schema == source


@pytest.mark.parametrize("rule", [{"not": {"format": "email"}}, {"oneOf": [{"format": "email"}, {}]}])
def test_an_email_address_that_is_ruled_out_is_not_bounded(project, rule):
    imported = project.imports(project.write("s.json", {"type": "string", **rule}))

    assert imported.misjudged(["a"], ["a=b@c.org"]) == []
