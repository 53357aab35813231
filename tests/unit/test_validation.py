import json
import re

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spyreform.constraint import Constraint, Kind
from spyreform.findings import ConstraintError
from spyreform.validation import OutputValidator, has_long_number, quick_length

DRAFTS = [
    *(f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 6, 7)),
    *(f"https://json-schema.org/draft/{date}/schema" for date in ("2019-09", "2020-12")),
]
INTEGER = {"type": "json_schema", "json_schema": {"type": "integer", "maximum": 9}}
CALL = {"type": "tag", "begin": "<f>", "content": INTEGER, "end": "</f>"}


def constraint(source, kind=Kind.JSON):
    return Constraint(kind=kind, text=source if isinstance(source, str) else json.dumps(source))


def check(source, text, kind=Kind.JSON):
    validator = OutputValidator(constraint(source, kind))
    violation = validator.check(text)
    assert validator.accepts(text) == (violation is None)
    return violation


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1, "\\u0061": 2}', "appears twice"),
        ("NaN", "NaN"),
        ("[-Infinity]", "Infinity"),
        ("1e999", "range"),
        ("1e-999", "range"),
        ("0." + "1" * 5000, "longer"),
        ('"a\tb"', "control character"),
        ('{"\\ud800": 1}', "surrogate"),
        ('"\udc00"', "surrogate"),
        ("{} {}", "Extra data"),
        ("\ufeff{}", "Expecting value"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_text_that_parsers_disagree_on_is_invalid(text, cause):
    violation = check({}, text)
    assert violation.keyword == "syntax"
    assert cause in violation.message


@pytest.mark.parametrize("text", ['"\\ud83d\\ude00"', '"\\\\ud800"', " 0e-999 ", "-0.0", "9" * 400])
def test_unusual_json_is_valid(text):
    assert check({}, text) is None


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (f'{{"const": {10**30}}}', str(10**30), str(10**30 + 1)),
        ('{"maximum": 1}', "1.0", "1.00000000000000000001"),
        ('{"minimum": 0.10000000000000000001}', "0.10000000000000000001", "0.1"),
        ('{"multipleOf": 0.01}', "0.07", "0.075"),
        ('{"type": "integer"}', "1e2", "9007199254740993.5"),
    ],
)
def test_numbers_are_exact(schema, valid, invalid):
    assert check(schema, valid) is None
    assert check(schema, invalid)


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    ("name", "valid"),
    [("uuid", "123e4567-e89b-12d3-a456-426614174000"), ("date", "2024-02-29"), ("duration", "P1D")],
)
def test_known_formats_are_asserted_under_every_draft(draft, name, valid):
    schema = {"$schema": draft, "format": name}
    assert check(schema, json.dumps(valid)) is None
    assert check(schema, '"2023-02-30"').keyword == "format"
    assert check(schema | {"format": "our-own"}, '"anything"') is None


@pytest.mark.parametrize("name", ["email", "idn-email"])
def test_an_address_has_no_name_beside_it(name):
    assert check({"format": name}, '"ada@example.com"') is None
    assert check({"format": name}, '"\\"a>\\"@example.com"') is None
    assert check({"format": name}, '"Ada <ada@example.com>"').keyword == "format"
    assert check({"format": name}, '"Ada <ada@example.com> "').keyword == "format"


def test_a_format_is_asserted_where_only_a_subschema_names_an_old_draft():
    schema = {"$ref": "#/$defs/id", "$defs": {"id": {"$schema": DRAFTS[0], "format": "uuid"}}}
    assert check(schema, '"123e4567"').keyword == "format"


def test_a_violation_points_into_the_output_and_the_schema():
    schema = {
        "properties": {"a/b": {"items": {"$ref": "#/$defs/short"}}},
        "$defs": {"short": {"maxLength": 1}},
    }
    violation = check(schema, json.dumps({"a/b": ["x", "y" * 10_000]}))
    assert (violation.instance_pointer, violation.schema_pointer) == ("/a~1b/1", "/$defs/short/maxLength")
    assert len(violation.message) < 500


@pytest.mark.parametrize(
    ("source", "kind", "code"),
    [
        ({"type": "strng"}, Kind.JSON, "invalid_schema"),
        ({"pattern": "("}, Kind.JSON, "invalid_schema"),
        ('"{}"', Kind.JSON, "invalid_schema"),
        ("{", Kind.JSON, "invalid_syntax"),
        ({"$ref": "#/$defs/gone"}, Kind.JSON, "unresolved_reference"),
        ("a)|(b", Kind.REGEX, "invalid_regex"),
        ({"triggers": []}, Kind.STRUCTURAL_TAG, "invalid_structural_tag"),
        ([], Kind.STRUCTURAL_TAG, "invalid_structural_tag"),
    ],
)
def test_an_unusable_constraint_is_refused(source, kind, code):
    with pytest.raises(ConstraintError) as raised:
        OutputValidator(constraint(source, kind))
    assert raised.value.finding.code == code


def test_a_reference_is_never_retrieved(tmp_path):
    (target := tmp_path / "schema.json").write_text("{}")
    with pytest.raises(ConstraintError, match="Nothing is fetched"):
        OutputValidator(constraint({"$ref": target.as_uri()}))


@pytest.mark.parametrize("pattern", ["a|b+", "^(|ab)$", "(?!b).b*", r"(a|b)\1", "[ab]{2,3}"])
@given(text=st.text("ab\n", max_size=4))
@settings(derandomize=True, deadline=None)
def test_a_regex_must_match_the_whole_output(pattern, text):
    assert (check(pattern, text, Kind.REGEX) is None) == bool(re.fullmatch(pattern, text))


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers(-3, 9)
        | st.floats(-3, 9, width=16)
        | st.text("ab", max_size=3),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner),
    )
)
@settings(derandomize=True, deadline=None, max_examples=300)
def test_verdicts_agree_with_an_independent_validator(instance):
    schema = {
        "oneOf": [
            {"type": "number", "exclusiveMaximum": 5},
            {"type": "integer", "minimum": 2},
            {"type": "string", "pattern": "^a"},
            {"type": "array", "items": {"$ref": "#"}, "uniqueItems": True},
            {"type": "object", "required": ["a"], "additionalProperties": {"$ref": "#"}},
        ]
    }
    expected = jsonschema.Draft202012Validator(schema).is_valid(instance)
    assert (check(schema, json.dumps(instance)) is None) == expected


@pytest.mark.parametrize(
    ("tag", "valid", "invalid"),
    [
        (
            {"structures": [{"begin": "<f>", "schema": {"maximum": 9}, "end": "</f>"}], "triggers": ["<f"]},
            ["", "So <f>1</f> and <f> 2 </f>."],
            ["<f>10</f>", "<f>1", "<fn>1</f>"],
        ),
        ({"format": CALL}, ["<f>1</f>"], ["", "<f>1</f>.", '<f>"1"</f>']),
        (
            {"format": {"type": "triggered_tags", "triggers": ["<f"], "tags": [CALL], "at_least_one": True}},
            ["<f>1</f> so <f>2</f>"],
            ["no call", "<f>1</f><f>10</f>"],
        ),
        (
            {"format": {"type": "tags_with_separator", "separator": ",", "tags": [CALL]}},
            ["", "<f>1</f>,<f>2</f>"],
            ["<f>1</f><f>2</f>"],
        ),
        (
            {
                "format": {
                    "type": "sequence",
                    "elements": [{"type": "any_text"}, {"type": "plus", "content": CALL}],
                }
            },
            ["Hm. <f>1</f><f>2</f>"],
            ["Hm.", "Hm. <f>10</f>"],
        ),
    ],
)
def test_a_structural_tag_is_checked_with_its_schemas(tag, valid, invalid):
    assert [text for text in valid + invalid if check(tag, text, Kind.STRUCTURAL_TAG)] == invalid


def doubling(keyword_of):
    levels = {f"d{n}": keyword_of({"$ref": f"#/$defs/d{n + 1}"}) for n in range(30)}
    return {"$ref": "#/$defs/d0", "$defs": levels | {"d30": {}}}


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "(?!a)b"},
        {"patternProperties": {r"(a)\1": {}}},
        {"pattern": "(a{100}){100}"},
        {"pattern": r"\S{4000}"},
        {"pattern": "a{100}*{100}"},
        {"properties": {f"p{n}": {"pattern": "a{1000}"} for n in range(10)}},
        {"items": {"$ref": "#"}},
        {"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}, "not": {"$ref": "#/$defs/a"}},
        {"items": {"$id": "urn:inner", "$ref": "#/$defs/a"}, "$defs": {"a": {}}},
        {"unevaluatedProperties": False},
        {"properties": 1},
        {"multipleOf": 1e-300},
        doubling(lambda inner: {"allOf": [inner, inner]}),
    ],
)
def test_what_may_be_slow_is_never_called_quick(schema):
    assert quick_length(constraint(schema)) == 0


def test_ordinary_schemas_are_quick_for_ordinary_answers():
    field = {"anyOf": [{"type": "string", "pattern": r"^\d{4}-[A-Z]{2}$"}, {"$ref": "#/$defs/empty"}]}
    schema = {"properties": {f"p{n}": field for n in range(50)}, "$defs": {"empty": {"type": "null"}}}
    assert quick_length(constraint(schema)) > 8_000


def test_long_numbers_are_told_from_ordinary_ones():
    assert all(map(has_long_number, ["1e300", "[0.12345678901234567]", f'{{"a":-{10**20}}}']))
    assert not has_long_number(f'["123e4567-e89b", {2**63 - 1}, 1234.5678]')
