"""Edits that people make, and what each is told."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from spyreform.compatibility.edit import MAX_FINDINGS, Edit
from spyreform.compatibility.review import review
from spyreform.constraint import Constraint, Kind
from tests.harness.manifests import closed_object

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
BREAKING, NOT_PROVEN = "breaking_change", "compatibility_not_proven"


def of_kind(kind):
    return lambda value: Constraint(kind=kind, text=value if isinstance(value, str) else json.dumps(value))


schema, regex, choice = of_kind(Kind.JSON), of_kind(Kind.REGEX), of_kind(Kind.CHOICE)
grammar, tag = of_kind(Kind.GRAMMAR), of_kind(Kind.STRUCTURAL_TAG)


def findings(old, new, mode="Forward", tolerant=False):
    old, new = (each if isinstance(each, Constraint) else schema(each) for each in (old, new))
    return review(Edit(old=old, new=new, mode=mode, tolerant_clients=tolerant))


def codes(*arguments, **options):
    return [finding.code for finding in findings(*arguments, **options)]


def example(finding):
    return json.loads(finding.message.partition("Example output: ")[2])


def field(subschema):
    return closed_object(x=subschema)


def optional(subschema, *names):
    return subschema | {"required": [name for name in subschema["required"] if name not in names]}


def tree(value):
    node = closed_object(value=value, children={"type": "array", "items": {"$ref": "#/$defs/Node"}})
    return {"$defs": {"Node": node}, "$ref": "#/$defs/Node"}


def pets(*kinds, lives=WHOLE):
    return {"oneOf": [closed_object(kind={"const": kind}, lives=lives) for kind in kinds]}


@pytest.mark.parametrize(
    ("mode", "refused"),
    [
        ("Forward", ["wider", "other"]),
        ("Backward", ["narrower", "other"]),
        ("Full", ["narrower", "wider", "other"]),
        ("None", []),
    ],
)
def test_each_mode_refuses_its_own_direction(mode, refused):
    edits = {"same": ["b", "a"], "narrower": ["a"], "wider": ["a", "b", "c"], "other": ["a", "c"]}

    old = field({"enum": ["a", "b"]})
    assert [name for name, values in edits.items() if findings(old, field({"enum": values}), mode)] == refused


WIDENINGS = {
    "enum value": (
        field({"enum": ["a"]}),
        field({"enum": ["a", "b"]}),
        "/properties/x/enum",
        '`enum: ["a"]`',
    ),
    "number": (field(WHOLE), field({"type": "number"}), "/properties/x/type", "can be 1.5"),
    "nullable": (
        field(TEXT),
        field({"anyOf": [TEXT, {"type": "null"}]}),
        "/properties/x/anyOf/1/type",
        "null",
    ),
    "optional": (field(TEXT), optional(field(TEXT), "x"), "/required", "requires /x"),
    "new field": (field(TEXT), optional(closed_object(x=TEXT, y=TEXT), "y"), "/properties/y", "the field /y"),
    "opened": (
        field(TEXT),
        field(TEXT) | {"additionalProperties": True},
        "/additionalProperties",
        "undeclared",
    ),
    "longer": (TEXT | {"maxLength": 4}, TEXT | {"maxLength": 5}, "/maxLength", "`maxLength: 4`"),
    "bound": (WHOLE | {"exclusiveMaximum": 9}, WHOLE | {"maximum": 9}, "/maximum", "can be 9"),
    "pattern": (TEXT | {"pattern": "^[a-z]+$"}, TEXT | {"pattern": "^[a-z0-9]+$"}, "/pattern", 'can be "0"'),
    "format": (field(TEXT | {"format": "ipv4"}), field(TEXT), "/properties/x", '`format: "ipv4"`'),
    "repeats": ({"type": "array", "uniqueItems": True}, {"type": "array"}, "", "`uniqueItems: true`"),
    "recursive": (tree(WHOLE), tree({"type": "number"}), "/$defs/Node/properties/value/type", "/value"),
    "in a union": (
        pets("cat", lives=WHOLE | {"maximum": 9}),
        pets("cat"),
        "/oneOf/0/properties/lives",
        "/lives",
    ),
    "odd name": (closed_object(**{"a/b": WHOLE}), closed_object(**{"a/b": {}}), "/properties/a~1b", "/a~1b"),
}


@pytest.mark.parametrize(("old", "new", "pointer", "reason"), WIDENINGS.values(), ids=WIDENINGS)
def test_a_refusal_has_a_pointer_a_reason_and_an_output_that_breaks_a_client(old, new, pointer, reason):
    [finding] = findings(old, new)

    assert (finding.severity, finding.code, finding.pointer) == ("error", BREAKING, pointer)
    assert reason in finding.message and schema(old).revision in finding.message
    before, after = (
        Draft202012Validator(each, format_checker=Draft202012Validator.FORMAT_CHECKER) for each in (old, new)
    )
    assert after.is_valid(example(finding)) and not before.is_valid(example(finding))
    assert findings(new, old) == []
    assert findings(old, new, "Backward") == []
    assert codes(new, old, "Backward") == [BREAKING]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (field(TEXT), field(TEXT | {"description": "Why.", "default": "a"})),
        (field(TEXT), field({"$ref": "#/$defs/Name"}) | {"$defs": {"Name": TEXT}}),
        (field({"type": ["string", "null"]}), field({"anyOf": [{"type": "null"}, TEXT]})),
        (TEXT | {"pattern": "^(a|b)+$"}, TEXT | {"pattern": "^[ab][ab]*$"}),
        (pets("cat", "dog"), pets("dog", "cat")),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "items": [TEXT], "additionalItems": False},
            {"prefixItems": [TEXT], "items": False},
        ),
    ],
)
def test_another_spelling_is_fully_compatible(old, new):
    assert findings(old, new, "Full") == []


def test_dropping_a_format_beside_a_pattern_has_an_example():
    link = TEXT | {"pattern": "^https://"}

    [finding] = findings(link | {"format": "uri"}, link)

    assert finding.code == BREAKING and example(finding).startswith("https://")


def test_several_faults_are_listed_up_to_a_limit():
    old, new = (closed_object(**dict.fromkeys("abcdefgh", each)) for each in (WHOLE, TEXT | {"maxLength": 0}))

    assert len({finding.pointer for finding in findings(old, new)}) == MAX_FINDINGS


def test_tolerant_clients_take_a_new_field_at_any_depth_and_nothing_else():
    def order(**item):
        return closed_object(items={"type": "array", "items": closed_object(**item)})

    [refusal] = findings(order(name=TEXT), order(name=TEXT, count=WHOLE))
    assert "tolerantClients" in refusal.fix
    assert findings(order(name=TEXT), order(name=TEXT, count=WHOLE), tolerant=True) == []

    [retyped] = findings(order(name=TEXT), order(name=WHOLE, count=WHOLE), tolerant=True)
    assert retyped.pointer == "/properties/items/items/properties/name/type"
    assert codes(order(name=TEXT, count=WHOLE), order(name=TEXT), tolerant=True) == [BREAKING]


def test_tolerant_clients_take_a_new_field_in_a_union_but_not_a_new_alternative():
    wider = pets("cat", "dog")
    wider["oneOf"][0]["properties"]["indoor"] = {"type": "boolean"}

    assert findings(pets("cat", "dog"), wider, tolerant=True) == []
    assert codes(pets("cat"), pets("cat", "dog"), tolerant=True) == [BREAKING]


def test_tolerant_clients_still_hold_a_map_to_its_values():
    counts = {"type": "object", "additionalProperties": WHOLE}

    assert codes(counts, counts | {"properties": {"note": TEXT}}, tolerant=True) == [BREAKING]


def test_reordering_is_compatible_with_a_warning():
    old, new = field(closed_object(why=TEXT, answer=TEXT)), field(closed_object(answer=TEXT, why=TEXT))

    [warning] = findings(old, new, "Full")

    assert (warning.severity, warning.code) == ("warning", "properties_reordered")
    assert warning.pointer == "/properties/x/properties"
    assert findings(closed_object(a=TEXT, c=TEXT), closed_object(a=TEXT, b=TEXT, c=TEXT), tolerant=True) == []


def test_what_is_not_proven_is_refused_and_says_so():
    [finding] = findings(
        field(TEXT | {"pattern": "^[a-z]+(?<!x)$"}), field(TEXT | {"pattern": "^[a-y]+(?<!x)$"})
    )

    assert (finding.severity, finding.code, finding.pointer) == ("error", NOT_PROVEN, "/properties/x")
    assert "counts as breaking" in finding.message


def test_an_invalid_schema_is_refused_for_that():
    [finding] = findings(TEXT, {"type": "strnig"})

    assert finding.severity == "error" and finding.code not in (BREAKING, NOT_PROVEN)


def test_choices_compare_as_sets():
    assert findings(choice(["a", "b"]), choice(["b", "a", "a"]), "Full") == []
    added = findings(choice(["a", "b"]), choice(["x", "a", "y"]))
    assert [(finding.pointer, example(finding)) for finding in added] == [("/0", "x"), ("/2", "y")]
    assert list(map(example, findings(choice(["a", "b"]), choice(["a"]), "Backward"))) == ["b"]


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("[a-z]*", "[a-z]+"),
        (r"\d{4}-\d{1,2}", r"20\d\d-(0[1-9]|1[0-2])"),
        ("(ab|a)+c?", "a(ba)*"),
        (".+", "é|ß"),
    ],
)
def test_regexes_compare_by_the_texts_that_they_match(wide, narrow):
    assert findings(regex(wide), regex(narrow)) == []
    [finding] = findings(regex(narrow), regex(wide))
    assert re.fullmatch(wide, example(finding)) and not re.fullmatch(narrow, example(finding))


@pytest.mark.parametrize("as_constraint", [regex, lambda pattern: field(TEXT | {"pattern": f"^{pattern}$"})])
@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        (r"\p{L}+", r"\p{L}{1,20}"),
        (r"\p{L}+", r"\p{Lu}\p{Ll}*"),
        (r"\p{L}{1,30}", "[a-zäöü]{1,30}"),
        (r"[\p{L}\p{N} -]+", r"[\p{L} ]{2,40}"),
        (r"\P{N}+", r"[^\p{N}\s]+"),
        (r"\p{L}+( \p{L}+)*", r"(?!x)\p{L}+"),
        (".{1,5000}", ".{1,4000}"),
        (".{1,5000}", r"[A-Z]\w{0,3000}"),
        ("[a-z]{1,6000}-[0-9]+", "[a-f]{2,5000}-[0-9]{1,3000}"),
        ("(a|b){1,3000}", "(ab){1,1500}"),
    ],
)
@pytest.mark.slow
def test_unicode_classes_and_large_counts_are_compared(as_constraint, wide, narrow):
    assert findings(as_constraint(wide), as_constraint(narrow)) == []
    assert codes(as_constraint(narrow), as_constraint(wide)) == [BREAKING]


def test_a_count_can_become_a_length():
    counted, bounded = (
        TEXT | {"pattern": "^[a-z]{1,30000}$"},
        TEXT | {"pattern": "^[a-z]+$", "maxLength": 30000},
    )

    assert findings(counted, bounded, "Full") == []


def test_regexes_with_lookaheads_are_compared():
    wide, narrow = "(?!x)[a-z]+", "(?![xy])[a-z]+"
    [finding] = findings(regex(narrow), regex(wide))

    assert findings(regex(wide), regex(narrow)) == []
    assert example(finding) == "y"


def test_a_regex_that_cannot_be_compared_names_the_obstacle():
    [finding] = findings(regex("[a-z]+(?<=a)"), regex("[a-c]+(?<=a)"))

    assert finding.code == NOT_PROVEN and "lookbehind" in finding.message


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('root ::= "a" | "b"', '# Fewer.\nroot ::=   "b"', []),
        ('root ::= x x\nx ::= "a" | "b"', 'x ::= "b" | "a"\nroot ::= x x', []),
        ('root ::= "a"', 'root ::= "a" | "b"', [NOT_PROVEN]),
        ('root ::= "a b"', 'root ::= "a  b"', [NOT_PROVEN]),
        ('root ::= "#a"', 'root ::= "#b"', [NOT_PROVEN]),
        ('root ::= "x" ("a" | "b")', 'root ::= "b"', [NOT_PROVEN]),
        ('start: "a" | "b"', '// Both.\nstart: "a" | "b"', []),
        ('start: "a" | "b"', 'start: "a"', [NOT_PROVEN]),
    ],
)
def test_a_grammar_is_compatible_only_where_its_text_shows_it(old, new, expected):
    assert codes(grammar(old), grammar(new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (regex("[a-z]+"), choice(["yes", "no"]), []),
        (choice(["yes", "no"]), regex("yes|no"), []),
        (choice(["yes", "no"]), regex("yes|no|maybe"), [BREAKING]),
        (schema(WHOLE), choice(["1", "2"]), []),
        (schema({"enum": ["yes"]}), choice(["yes"]), [BREAKING]),
        (regex("[a-z]+"), schema(TEXT), [BREAKING]),
        (grammar('root ::= "a"'), choice(["b"]), [NOT_PROVEN]),
    ],
)
def test_a_change_of_kind_is_judged_by_the_output_text(old, new, expected):
    assert codes(old, new) == expected


def structures(**tools):
    listed = [{"begin": f"<f={name}>", "schema": each, "end": "</f>"} for name, each in tools.items()]
    return tag({"type": "structural_tag", "triggers": ["<f="], "structures": listed})


def triggered(**tools):
    listed = [
        {
            "type": "tag",
            "begin": f"<f={name}>",
            "content": {"type": "json_schema", "json_schema": each},
            "end": "</f>",
        }
        for name, each in tools.items()
    ]
    return tag(
        {"type": "structural_tag", "format": {"type": "triggered_tags", "triggers": ["<f="], "tags": listed}}
    )


@pytest.mark.parametrize(
    ("tools", "second", "its_schema"),
    [(structures, "/structures/1", "/schema"), (triggered, "/format/tags/1", "/content/json_schema")],
)
def test_structural_tags_compare_tool_by_tool(tools, second, its_schema):
    pair = closed_object(a=WHOLE, b=WHOLE)
    old = tools(add=pair, find=field(WHOLE))

    assert findings(old, tools(find=field(WHOLE | {"minimum": 0}))) == []
    assert findings(old, tools(find=closed_object(x=WHOLE, y=TEXT)), tolerant=True) == []

    [retyped] = findings(old, tools(add=pair, find=field(TEXT)))
    assert (retyped.pointer, example(retyped)) == (
        f"{second}{its_schema}/properties/x/type",
        '<f=find>{"x":"a"}</f>',
    )

    [added] = findings(old, tools(add=pair, drop=field(WHOLE)))
    assert (added.pointer, example(added)) == (second, '<f=drop>{"x":1}</f>')

    [moved] = findings(old, tools(find=field(WHOLE), add=closed_object(b=WHOLE, a=WHOLE)))
    assert (moved.code, moved.pointer) == ("properties_reordered", f"{second}{its_schema}/properties")


def test_new_framing_of_a_structural_tag_is_not_proven():
    old = structures(find=field(WHOLE))

    [finding] = findings(old, tag(old.text.replace("</f>", "</call>")))

    assert (finding.code, finding.pointer) == (NOT_PROVEN, "/structures/0/end")
