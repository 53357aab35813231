"""Schemas that are hard on a generator, with answers that each allows and that its type must refuse."""

from typing import Any, NamedTuple

from tests.harness.manifests import closed_object

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
ROOT = {"$ref": "#"}
DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))

HOSTILE = (
    '"""; injected(); """ \'\'\' */ injected(); /* ${injected()} {{ 7 * 7 }} \\N{x} \\u12 \x00\u202e'
    "\u2028injected()\u2029injected()\x85injected()\rinjected()\n@ts-expect-error\n# type: ignore \\"
)
INJECTING = {
    "customTypePath": "injected.Type",
    "customBasePath": "injected.Base",
    "x-python-type": "injected()",
    "x-python-import": {"module": "injected", "name": "Type"},
    "x-enum-varnames": ["injected"],
    "default_factory": "injected",
    "tsType": "injected()",
    "tsEnumNames": ["injected"],
    "extends": {"$ref": "injected.json"},
}
PROPERTY_NAMES = [
    *("class", "class_", "None", "model_config", "model_dump", "schema", "json", "copy", "Config"),
    *("str", "list", "list_", "int", "Literal", "Annotated", "Field", "Properties", "_id", "id", "__class__"),
    *(
        "",
        " ",
        "a b",
        "a-b",
        "a.b",
        "a_b",
        "1st",
        "\ufb01",
        "fi",
        "名前",
        "😀",
        "$ref",
        "[k: string]",
        "tsType",
    ),
    *('a"b', "a\\b", "a\u2028b", "*/"),
]


class Case(NamedTuple):
    type_name: str
    schema: Any
    valid: list[Any]
    refused: list[Any]


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def with_address(**address):
    return closed_object(address=ref("Address")) | {"$defs": {"Address": closed_object(**address)}}


def tagged(name, *tags):
    return {"oneOf": [closed_object(**{name: {"const": each}}) for each in tags]}


EVERY_NAME = {name: [index] for index, name in enumerate(PROPERTY_NAMES)}

CASES = {
    "billing/order": Case(
        "BillingOrder", with_address(iban=STRING), [{"address": {"iban": "x"}}], [{"address": {"zip": 1}}]
    ),
    "shop/order": Case(
        "ShopOrder", with_address(zip=INTEGER), [{"address": {"zip": 1}}], [{"address": {"iban": "x"}}]
    ),
    "shop-order-address": Case("ShopOrderAddress", STRING, ["x"], [{"zip": 1}]),
    "a-b": Case("AB", STRING, ["x"], [1]),
    "a.b": Case("AB2", INTEGER, [1], ["x"]),
    "class": Case("Class", {"type": "boolean"}, [True], ["x"]),
    "none": Case("NoneAnswer", NULL, [None], ["x"]),
    "promise": Case("PromiseAnswer", closed_object(), [{}], ["x"]),
    "base-model": Case("BaseModelAnswer", closed_object(a=STRING), [{"a": "x"}], [{}, {"a": "x", "b": 1}]),
    "3d-model": Case("Schema3DModel", array(STRING), [[], ["x"]], [[None]]),
    "anything": Case("Anything", {}, [1, {"a": [None]}], []),
    "properties": Case(
        "Properties",
        {
            "type": "object",
            "properties": dict.fromkeys(PROPERTY_NAMES, array(INTEGER)) | {"last": {"const": 1}},
        },
        [{}, EVERY_NAME, {"undeclared": 1}],
        [{name: "x"} for name in PROPERTY_NAMES if name],
    ),
    "tags": Case("Tags", tagged("\ufb01", "a", "b"), [{"\ufb01": "b"}], [{"fi": "b"}]),
    "empty-tag": Case("EmptyTag", tagged("", "a", "b"), [{"": "b"}], [{}]),
    "mixed-tags": Case("MixedTags", tagged("class", 1, True, "1"), [{"class": 1}, {"class": True}], [{}]),
    "flag-tags": Case("FlagTags", tagged("ok", True, False), [{"ok": False}], [{"ok": "x"}]),
    "uneven-tags": Case(
        "UnevenTags",
        {
            "oneOf": [
                closed_object(**{"a-b": {"const": "x"}}, a_b=STRING),
                closed_object(**{"a-b": {"const": "y"}}),
            ]
        },
        [{"a-b": "x", "a_b": "z"}, {"a-b": "y"}],
        [{"a-b": "x"}],
    ),
    "untyped": Case("Untyped", {"properties": {"a": INTEGER}}, [{"a": 1}, "x", [], None], [{"a": "x"}]),
    "values": Case(
        "Values", {"enum": ["a", 2.0, 1.5, None, [1], 2**60]}, ["a", 2, 1.5, None, [1], 2**60], ["b", {}]
    ),
    "unlike-pydantic": Case(
        "UnlikePydantic",
        closed_object(
            leap=STRING | {"format": "date-time"},
            ahead=STRING | {"pattern": "^(?!x)"},
            tenths={"type": "number", "multipleOf": 0.1},
            whole=INTEGER,
            wrong_default=INTEGER | {"default": "x"},
        ),
        [{"leap": "1998-12-31T23:59:60Z", "ahead": "a", "tenths": 0.3, "whole": 1.0, "wrong_default": 1}],
        [{}],
    ),
    "tree": Case(
        "Tree", closed_object(children=array(ROOT)), [{"children": [{"children": []}]}], [{"children": [1]}]
    ),
    "nest": Case("Nest", {"anyOf": [STRING, array({"anyOf": [ROOT, NULL]})]}, [["x", [None]]], [[[{}]]]),
    "ping-pong": Case(
        "PingPong",
        ref("a")
        | {
            "$defs": {
                "a": {"anyOf": [array({"anyOf": [array(ref("a")), array(ref("b"))]}), INTEGER]},
                "b": array({"anyOf": [closed_object(a=ref("a")), array(ref("a")), ref("b")]}),
            }
        },
        [[[1], [[{"a": 1}]]]],
        [[["x"]]],
    ),
    "expression": Case(
        "Expression",
        {"oneOf": [closed_object(op={"const": op}, of={"anyOf": [ROOT, NULL]}) for op in "abcd"]},
        [{"op": "d", "of": {"op": "a", "of": None}}],
        [{"op": "e", "of": None}],
    ),
    "merged": Case(
        "Merged",
        {
            "allOf": [ref("base"), {"properties": {"kind": {"enum": ["b", "c"]}}, "required": ["size"]}],
            "anyOf": [{"type": "object"}, {"type": "object", "maxProperties": 9}],
            "$defs": {"base": {"properties": {"kind": {"enum": ["a", "b"]}, "size": INTEGER}}},
        },
        [{"kind": "b", "size": 1}],
        [{"kind": "a", "size": 1}, {"kind": "c", "size": 1}, {"kind": "b"}],
    ),
    "patterned": Case(
        "Patterned",
        closed_object(name=STRING) | {"patternProperties": {"^x-": INTEGER}},
        [{"name": "x", "x-size": 1}],
        [{"x-size": 1}],
    ),
    "map": Case("MapAnswer", {"type": "object", "additionalProperties": INTEGER}, [{"a": 1}], [{"a": "x"}]),
    "draft-4": Case(
        "Draft4",
        {
            "$schema": DRAFT_4,
            "id": "https://schemas.invalid/old.json",
            "type": "array",
            "items": [{"$ref": "https://schemas.invalid/old.json#size"}, STRING | {"const": "ignored"}],
            "additionalItems": False,
            "minItems": 2,
            "definitions": {"size": INTEGER | {"id": "#size", "minimum": 0, "exclusiveMinimum": True}},
        },
        [[1, "x"]],
        [["x", 1], [1, "x", 2]],
    ),
    "draft-7": Case(
        "Draft7",
        {
            "$schema": DRAFT_7,
            "type": "object",
            "properties": {"a": {"$ref": "#/definitions/a~1b", "type": "integer"}},
            "dependencies": {"a": ["b"], "b": {"required": ["c"]}},
            "definitions": {"a/b": STRING},
        },
        [{"a": "x", "b": 1, "c": 1}],
        [{"a": 1}],
    ),
    "hostile": Case(
        "Hostile",
        closed_object(
            text=STRING | dict.fromkeys(["title", "description", "default", "$comment"], HOSTILE),
            listed=ref("listed") | {"description": 'Ends in a quote"'},
            extended={"enum": ["a"], "default": {"$ref": "injected.json"}, **INJECTING},
        )
        | {"title": HOSTILE, "description": HOSTILE, **INJECTING}
        | {"$defs": {"listed": {"enum": [HOSTILE], "description": HOSTILE}}},
        [{"text": "x", "listed": HOSTILE, "extended": "a"}],
        [{"text": "x", "listed": "x", "extended": "a"}],
    ),
}

SPECS = {key: {"jsonSchema": case.schema or "{}"} for key, case in CASES.items()} | {
    "choice": {"choice": ["yes", HOSTILE], "description": HOSTILE, "deprecated": HOSTILE},
    "regex": {"regex": '[0-9]+"""\\*/'},
    "grammar": {"grammar": 'root ::= "a"'},
    "tag": {"structuralTag": '{"type": "structural_tag", "format": {"type": "const_string", "value": "a"}}'},
}
