"""Reading a schema's cases, and grading answers to them."""

import pytest

from spyreform.api.schema import Case, StructuredSchemaSpec
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.evaluation import Grader, Mismatch, is_enough, messages_of
from spyreform.findings import ConstraintError
from tests.harness.rules import json_schema

SCHEMA = '{"properties": {"a": {"properties": {"b": {}}}, "c": {}}}'
JSON = Constraint(kind=Kind.JSON, text=SCHEMA)
WORDS = Constraint(kind=Kind.REGEX, text=r"[a-z\n]+")
SIZES = {"short": 30_000, "long": 36_000}


def case(**fields):
    return Case.model_validate({"name": "first", "prompt": "Go."} | fields)


def refusal(*cases):
    spec = StructuredSchemaSpec.model_validate({"jsonSchema": SCHEMA, "evaluation": {"cases": cases}})
    with pytest.raises(ConstraintError) as raised:
        Definition.from_spec(spec)
    return raised.value.finding


@pytest.mark.parametrize(
    ("expect", "answer", "summary"),
    [
        ('{"a": 1}', '{"c": 0, "a": 1}', None),
        ("a: no\nc: 2024-01-01\n", '{"a": "no", "c": "2024-01-01"}', None),
        ('{"a": {"b": 2}}', '{"a": {"b": 2.0, "x": 1}}', None),
        ('{"a": [{"b": 1}]}', '{"a": [{"b": 1, "x": 1}]}', None),
        ('{"a": 0.1}', '{"a": 0.10000000000000000000}', None),
        ('{"a": 1e23}', '{"a": 100000000000000000000000}', None),
        ('["\\ud83d\\ude00"]', '["😀"]', None),
        ("null", "null", None),
        ('{"a": 0.1}', '{"a": 0.10000000000000001}', "/a differs"),
        ('{"a": 9007199254740993}', '{"a": 9007199254740992}', "/a differs"),
        ('{"a": true}', '{"a": 1}', "/a differs"),
        ('{"a": [0]}', '{"a": [false]}', "/a/0 differs"),
        ('{"a": "1"}', '{"a": 1}', "/a differs"),
        ('{"a": [1]}', '{"a": [1, 2]}', "/a differs"),
        ('{"a": [1, 2]}', '{"a": [2, 1]}', "/a/0 differs, /a/1 differs"),
        ('{"a": null}', "{}", "/a is missing"),
        ('{"a": {}}', '{"a": null}', "/a differs"),
        ('{"a": {"Alice": 1}}', '{"a": {}}', "/a/* is missing"),
        ('{"a": 1}', "[]", "the answer differs"),
        ('{"a": 1}', "Sure!", "the answer cannot be read as JSON"),
    ],
)
def test_expected_fields_are_compared_as_values(expect, answer, summary):
    mismatch = Grader(case(expect=expect), JSON).mismatch(answer)
    assert (mismatch and mismatch.summary) == summary


def test_values_are_for_reports_and_stay_out_of_the_summary():
    mismatch = Grader(case(expect="{a: {b: secret}, c: 1}"), JSON).mismatch('{"a": {"b": "private"}}')
    assert mismatch == Mismatch(
        "/a/b differs, /c is missing", '/a/b: "secret", /c: 1', '/a/b: "private", /c: missing'
    )


def test_another_constraint_expects_the_whole_text():
    grader = Grader(case(expect="true\n"), WORDS)
    assert [grader.mismatch(text) for text in ("true", "true\n")] == [None, None]
    assert grader.mismatch("truer") == Mismatch("the text differs", '"true"', '"truer"')


def test_every_assertion_must_hold_beside_what_is_expected():
    grader = Grader(case(expect="a: 1", **{"assert": ["has(self.c)", "self.c['secret'] == 0.1 + 0.2"]}), JSON)
    answers = ['{"a": 1, "c": {"secret": 0.3}}', '{"a": 2}', '{"a": 1}', '{"a": 1, "c": {}}']
    assert [(found := grader.mismatch(each)) and found.summary for each in answers] == [
        None,
        "/a differs",
        "assert 1 does not hold",
        "assert 2 does not hold",
    ]


def test_an_assertion_about_a_text_reads_it_as_it_is():
    grader = Grader(case(**{"assert": ["self.startsWith('t')"]}), WORDS)
    assert grader.mismatch("true") is None
    assert grader.mismatch("false") == Mismatch(
        "assert 1 does not hold", "self.startsWith('t')", "it is false"
    )


def test_a_prompt_is_a_conversation_of_one_message():
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Go."}]
    assert messages_of(case()) == turns[1:]
    assert messages_of(case(prompt=None, messages=turns)) == turns


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"expect": '{"a": 1,}'}, "The JSON is broken"),
        ({"expect": '{"a": 1, "a": 2}'}, "appears twice"),
        ({"expect": " "}, "empty"),
        ({"assert": ["true", "self.a =="]}, "Assert 2 is not valid at line 1"),
        ({"assert": ["1 + 1"]}, "Assert 1 is not valid"),
        ({}, "does not say what a right answer is"),
        ({"expect": "{}", "prompt": None}, "neither prompt nor messages"),
        ({"expect": "{}", "messages": [{"role": "user", "content": ""}]}, "both prompt and messages"),
        ({"expect": "{}", "name": "good"}, "the name of an earlier one"),
    ],
)
def test_a_spec_is_refused_with_the_name_of_its_bad_case(fields, fault):
    bad = case(**fields)
    finding = refusal(case(name="good", expect="{}"), bad)
    assert finding.code == "invalid_case"
    assert finding.message.startswith(f"The case '{bad.name}' ")
    assert fault in finding.message
    assert finding.fix


def test_cases_are_limited_by_their_bytes_together():
    finding = refusal(*(case(name=name, prompt="é" * size, expect="{}") for name, size in SIZES.items()))
    assert finding.code == "too_large"
    assert "'long'" in finding.message
    assert "131,072" in finding.message


def test_the_threshold_is_exact():
    assert [is_enough(passed, 100, 57.0) for passed in (56, 57)] == [False, True]
    assert [is_enough(2, 3, percent) for percent in (66.6, 66.7)] == [True, False]


@pytest.mark.parametrize("expect", ['{"prices": [3.5], "code": "7"}', '{"prices": ["3.500"], "code": "7"}'])
def test_a_number_that_may_be_in_quotes_is_expected_by_its_value(expect):
    numeral = {"type": "string", "pattern": r"^\d+(\.\d+)?$"}
    fields = {"prices": {"items": {"anyOf": [{"type": "number"}, numeral]}}, "code": numeral}
    grader = Grader(case(expect=expect), json_schema({"properties": fields}))

    assert grader.mismatch('{"prices": ["3.50"], "code": "7"}') is None
    assert grader.mismatch('{"prices": [3.5], "code": "7"}') is None
    assert grader.mismatch('{"prices": ["3.51"], "code": "07"}').summary == "/prices/0 differs, /code differs"


def test_texts_that_only_look_alike_are_shown_with_escapes():
    grader = Grader(case(expect='{"c": "Zoe\u0308"}'), JSON)

    assert grader.mismatch('{"c": "Zo\u00eb"}') == Mismatch("/c differs", r'/c: "Zoe\u0308"', r'/c: "Zo\xeb"')
    assert grader.mismatch('{"c": "Ren\u00e9"}').actual == '/c: "Ren\u00e9"'
