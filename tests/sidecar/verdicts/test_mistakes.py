"""A schema that plainly does not say what its author meant, and others that only look like one."""

import pytest

from spyreform.verdict import Policy
from tests.harness.analysis import errors
from tests.harness.manifests import closed_object

REGISTERING = Policy(reject_mistakes=True)
FLAG = {"type": "boolean"}
TEXT = {"type": "string", "maxLength": 9}
NUMBER = {"type": "integer"}
LIST = {"type": "array", "items": FLAG}
OPEN = {"type": "object", "properties": {"severity": FLAG, "userName": FLAG, "line1": FLAG}}
WRAPPER = {"name": "triage", "strict": True, "schema": OPEN}
TOOL = {"name": "triage", "description": "Triages.", "parameters": OPEN}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}

MISTAKES = [
    (WRAPPER, "wrapped_schema", "/schema", "under `schema`"),
    (WRAPPER | {"type": "object"}, "wrapped_schema", "/schema", "under `schema`"),
    (TOOL, "wrapped_schema", "/parameters", "under `parameters`"),
    ({"name": "triage", "inputSchema": OPEN}, "wrapped_schema", "/inputSchema", "under `inputSchema`"),
    ({"tools": [{"function": TOOL}]}, "wrapped_schema", "/tools/0/function/parameters", "Keep only"),
    (
        {"response_format": {"type": "json_schema", "json_schema": WRAPPER}},
        "wrapped_schema",
        "/response_format/json_schema/schema",
        "under `response_format.json_schema.schema`",
    ),
    (closed_object(a=WRAPPER), "wrapped_schema", "/properties/a/schema", "under `schema`"),
    ({"$defs": {"Ticket": OPEN}}, "wrapped_schema", "/$defs", "$ref"),
    ({"type": "object", "paged": FLAG}, "misplaced_property", "/paged", "`properties`"),
    ({"severity": "string"}, "misplaced_property", "/severity", "`properties`"),
    (
        closed_object(a={"type": "object", "b": FLAG, "c": FLAG}),
        "misplaced_property",
        "/properties/a/b",
        "`prop",
    ),
    *(
        (base | {word: value}, "unknown_keyword", f"/{word}", f"Did you mean {meant}?")
        for base, word, value, meant in [
            (OPEN, "requird", ["severity"], "required"),
            (OPEN, "Required", ["severity"], "required"),
            (OPEN, "additional_properties", False, "additionalProperties"),
            (OPEN, "additonalPropertes", False, "additionalProperties"),
            ({"type": "object"}, "propeties", {"a": FLAG}, "properties"),
            ({"type": "object"}, "props", {"a": FLAG}, "properties"),
            ({}, "tpye", "string", "type"),
            ({}, "cosnt", 1, "const"),
            ({}, "any_of", [FLAG, TEXT], "anyOf"),
            (NUMBER, "maximun", 5, "maximum"),
            (NUMBER, "max", 5, "maximum"),
            (NUMBER, "minValue", 5, "minimum"),
            (NUMBER, "minimumExclusive", 5, "exclusiveMinimum"),
            (TEXT, "min", 1, "minLength"),
            (TEXT, "minLenght", 1, "minLength"),
            (TEXT, "regex", "^a$", "pattern"),
            (TEXT, "enums", ["a"], "enum"),
            (LIST, "unique", True, "uniqueItems"),
            ({"type": "array"}, "item", FLAG, "items"),
        ]
    ),
    ("{type: string, maxLength:9}", "unknown_keyword", "/maxLength:9", "`maxLength: 9`"),
    (
        {"$ref": "#/parts/a", "parts": {"a": TEXT | {"patern": "a"}}},
        "unknown_keyword",
        "/parts/a/patern",
        "pattern",
    ),
    (TEXT | {"nullable": True}, "nullable", "/nullable", '"null"'),
    ({"enum": ["a"], "nullable": True}, "nullable", "/nullable", "to the enum"),
    ({"$ref": "#/$defs/a", "nullable": True, "$defs": {"a": FLAG}}, "nullable", "/nullable", "anyOf"),
    (OPEN | {"required": ["severty"]}, "unknown_property", "/required/0", "severity?"),
    (OPEN | {"required": ["line1", "user_name"]}, "unknown_property", "/required/1", "userName?"),
    ({"allOf": [OPEN, {"required": ["Severity"]}]}, "unknown_property", "/allOf/1/required/0", "severity?"),
    (
        {"$ref": "#/$defs/a", "required": ["sevreity"], "$defs": {"a": OPEN}},
        "unknown_property",
        "/required/0",
        "severity?",
    ),
    ({"type": "string", "enum": [200, 404, "other"]}, "excluded_value", "/enum", "in quotes"),
    ({"type": "string", "enum": ["a", None]}, "excluded_value", "/enum", '"null"'),
    (NUMBER | {"enum": [1, "2"]}, "excluded_value", "/enum", "out of their quotes"),
    (NUMBER | {"enum": [1, 2.5]}, "excluded_value", "/enum", "Add the type"),
    ({"properties": {"a": TEXT | {"enum": ["b", 1]}}}, "excluded_value", "/properties/a/enum", "in quotes"),
    (
        {"if": {"properties": {"v": TEXT | {"const": 2}}}, "then": {"required": ["w"]}},
        "excluded_value",
        "/if/properties/v/const",
        "in quotes",
    ),
    ({"items": TEXT | {"const": True}}, "excluded_value", "/items/const", "in quotes"),
    (TEXT | {"oneOf": [{"const": "a"}, {"const": 1}]}, "excluded_value", "/oneOf/1/const", "in quotes"),
    (TEXT | {"format": "datetime"}, "unknown_format", "/format", "date-time?"),
    (TEXT | {"pattern": r"^\\d{4}$"}, "regex_dialect", "/pattern", "Double a backslash only"),
    (
        {"properties": {"a": TEXT | {"pattern": "/^a$/i"}}},
        "regex_dialect",
        "/properties/a/pattern",
        "slashes",
    ),
    (LIST | {"maxLength": 3}, "ignored_keyword", "/maxLength", "maxItems?"),
    (DRAFT_4 | TEXT | {"const": "a"}, "ignored_keyword", "/const", "2020-12"),
    (
        {"type": "object", "properties": {"a": FLAG, "additionalProperties": False}},
        "ignored_keyword",
        "/properties/additionalProperties",
        "Move it out",
    ),
]


@pytest.mark.parametrize(("schema", "code", "pointer", "fix"), MISTAKES)
def test_a_mistake_rejects_a_new_schema_and_is_a_warning_for_any_other(guidance, schema, code, pointer, fix):
    new, other = guidance.verdict(schema, policy=REGISTERING), guidance.verdict(schema)

    assert (new.accepted, errors(new)) == (False, [(code, pointer)])
    assert fix in new.findings[0].fix
    assert other.accepted
    assert new.findings[0].model_copy(update={"severity": "warning"}) in other.findings


@pytest.mark.parametrize(
    ("schema", "code", "pointer"),
    [
        ({"type": "json_schema", "json_schema": WRAPPER}, "wrapped_schema", "/json_schema/schema"),
        ({"type": "function", "function": TOOL}, "wrapped_schema", "/function/parameters"),
        ({"format": {"type": "json_schema"} | WRAPPER}, "wrapped_schema", "/format/schema"),
        ([TOOL], "wrapped_schema", "/0/parameters"),
        (OPEN | {"required": ["severty"], "additionalProperties": False}, "unknown_property", "/required/0"),
        ({"type": "string", "enum": [200, 404]}, "excluded_value", "/enum"),
        (closed_object(a=LIST | {"enum": [True]}), "excluded_value", "/properties/a/enum"),
    ],
)
def test_a_mistake_that_nothing_could_serve_is_named_as_the_cause(guidance, schema, code, pointer):
    assert errors(guidance.verdict(schema, policy=REGISTERING)) == [(code, pointer)]
    assert not guidance.verdict(schema).accepted


def test_an_optional_field_that_can_have_no_value_is_only_warned_of(guidance):
    verdict = guidance.verdict({"properties": {"a": LIST | {"enum": [True]}}}, policy=REGISTERING)
    [finding] = [each for each in verdict.findings if each.code == "excluded_value"]

    assert (verdict.enforcement, finding.pointer) == ("Full", "/properties/a/enum")
    assert "`items`" in finding.fix


def test_a_regex_with_a_doubled_backslash_is_a_mistake_too(guidance):
    assert errors(guidance.verdict(regex=r"\\d+", policy=REGISTERING)) == [("regex_dialect", "")]
    assert guidance.verdict(regex=r"\\d+").accepted
    assert guidance.verdict(regex=r"C:\\docs\\\d+", policy=REGISTERING).accepted


def test_a_mistake_inside_a_structural_tag_is_placed_in_the_tag(guidance):
    tag = {"structures": [{"begin": "call(", "schema": WRAPPER, "end": ")"}], "triggers": ["call("]}

    verdict = guidance.verdict(structuralTag=tag, policy=REGISTERING)

    assert errors(verdict) == [("wrapped_schema", "/structures/0/schema/schema")]


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"title": "Anything", "x-owner": "support"},
        closed_object(name=TEXT, schema=OPEN, nullable=FLAG, requird=FLAG),
        OPEN | {"name": "triage", "strict": True, "links": [{"schema": OPEN}], "requiredWhen": ["a"]},
        closed_object(a={"description": "A loader.", "modes": LIST}),
        TEXT | {"x-pattern": "a", "_format": "date", "axPattern": "a", "patternHint": "a", "form": True},
        TEXT | {"unique": True, "ref": "User", "cost": 1, "count": 2, "note": {}, "enumNames": ["a"]},
        TEXT | {"readonly": True, "$default": "a", "dtype": "string", "maxWidth": 3, "format": "url"},
        NUMBER | {"maximum": 9, "max": 5, "format": "int32", "nullable": False},
        OPEN | {"additionalproperties": True, "requird": []},
        LIST | {"unique": False, "minLength": 0, "min": 0},
        TEXT | {"constant": {"$data": "1/name"}},
        {"type": ["string", "null"], "nullable": True},
        {"type": ["string", "null"], "enum": ["a", "b"]},
        {"type": "number", "enum": [1, 2.5]},
        NUMBER | {"enum": [1.0, 2]},
        {"type": "string", "$ref": "#/$defs/a", "$defs": {"a": {"enum": ["a", 1]}}},
        OPEN | {"required": ["id", "line2"]},
        OPEN | {"required": ["severty"], "patternProperties": {"ty$": FLAG}},
        OPEN | {"not": {"required": ["user_name"]}},
        OPEN | {"anyOf": [{"required": ["userName"]}, {"required": ["user_name"]}]},
        {"allOf": [OPEN | {"required": ["username"]}, {"properties": {"username": FLAG}}]},
        OPEN | {"$defs": {"unused": TEXT | {"nullable": True}}, "default": {"requird": ["a"]}},
    ],
)
def test_a_schema_that_may_mean_what_it_says_is_served(guidance, schema):
    assert errors(guidance.verdict(schema, policy=REGISTERING)) == []
