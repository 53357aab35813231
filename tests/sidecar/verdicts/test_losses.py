"""Whatever a schema allows can be written. Where a keyword stands in the way, it is left to the guard."""

import json
from itertools import combinations, product

import pytest
from jsonschema import Draft202012Validator

from spyreform.analysis.probes import probe_features
from spyreform.analysis.verdicts import Analyzer
from spyreform.api.deployment import Backend, Whitespace
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.lowering import Feature
from spyreform.verdict import Policy
from tests.harness.analysis import pointers, running_analyzer
from tests.harness.manifests import closed_object

AS_SCHEMA = Policy(engine_kind=Kind.JSON)
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def string(**keywords):
    return {"type": "string", **keywords}


@pytest.mark.parametrize(
    ("least", "most"), [(0, 1), (2, 32), (0, 33), (0, 160), (1, 384), (0, 1000), (300, 300), (257, 700)]
)
def test_a_length_counts_characters_however_they_are_spelt(analyzer, least, most):
    verdict = analyzer.verdict(string(minLength=least, maxLength=most))
    lengths = {max(least - 1, 0), least, min(most, 129), (least + most) // 2, most, most + 1}
    values = [(each * length)[:length] for each in ("a", 'a "b"\n\\', "é😀\t\x01") for length in lengths]

    assert (verdict.enforcement, verdict.findings) == ("Full", [])
    assert analyzer.allows(verdict, values) == [least <= len(value) <= most for value in values]


def test_an_escaped_character_counts_once_and_nothing_but_json_is_written(xgrammar):
    verdict = xgrammar.verdict(string(maxLength=2))
    texts = {
        r'"\ud83d\ude00\u00E9"': True,
        r'"\/\u003c"': True,
        r'"\ud83d"': False,
        r'"a\u00e9b"': False,
        '"\t"': False,
    }

    assert xgrammar.allows_texts(verdict, texts, spell=lambda text: [text]) == list(texts.values())


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (string(pattern=r"^[\s\S]{1,50}$"), 'Say "go"\nNow', "a" * 51),
        (string(pattern="^[^,]+$", maxLength=200), '"\\\n', "a,b"),
        (string(pattern=r"\S", maxLength=900), ' "' * 450, "\n" * 900),
        (string(pattern="a$|n", maxLength=40), "n" * 40, "\n" * 40),
        (string(pattern="n", minLength=2, maxLength=40), '"n' * 20, "\n" * 40),
        (string(pattern="^#[0-9]", maxLength=3000), '#1"' * 1000, "#1" * 1501),
        (string(pattern=r"^[A-Za-z\s]+$"), "a\tb\n", 'a"'),
        (string(pattern=r"^[A-Z]:\\[\w\\]+$"), "C:\\tmp\\a", "C:tmp"),
        (string(pattern="^([A-Za-z]+ ?){1,200}$"), "a " * 200, "a " * 200 + "a"),
        (string(pattern=r"^\p{L}+$"), "Größe", "a1"),
        ({"type": "string", "not": {"enum": ["", "N/A"]}}, 'N/"A"', "N/A"),
        (string(pattern='^[^"]*$'), "a\\\n", 'a"'),
        (string(pattern=r"^[^\\/\n]+$", maxLength=40), 'a"', "a\\"),
        (string(pattern=r"^\P{P}+$"), "é\n", 'é"'),
        ({"type": "string", "not": {"const": 'Say "no"'}}, 'Say "go"', 'Say "no"'),
        ({"type": "object", "propertyNames": {"pattern": '^[^"]+$'}}, {"a\\": 1}, {'a"': 1}),
        (string(format="hostname"), "Host-1.test", "ab--c.test"),
        (string(format="email"), '"a b"@example.test', "a@ab--c.test"),
        (string(format="ipv6"), "::ffff:1.2.3.4", "::ffff:01.2.3.4"),
        (string(format="iri"), "https://bücher.test/é", "bücher"),
        ({"type": "array", "prefixItems": [{"type": "null"}]}, [None, 1], [1]),
        ({"type": "object", "patternProperties": {"^a.*$": {"type": "null"}}}, {'a"': None}, {"a": 1}),
    ],
)
def test_it_is_written_and_enforced(analyzer, schema, valid, invalid):
    verdict = analyzer.verdict(schema)

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, [valid, invalid]) == [True, False]


@pytest.mark.parametrize(
    "items",
    [{"enum": DAYS[:3]}, {"type": ["boolean", "null"]}, {"type": "integer", "minimum": 1, "maximum": 3}],
)
def test_a_set_has_its_items_once_and_in_any_order(analyzer, items):
    values = items.get("enum") or ([1, 2, 3] if "minimum" in items else [True, False, None])
    verdict = analyzer.verdict({"type": "array", "items": items, "uniqueItems": True, "minItems": 1})
    arrays = [list(each) for length in range(5) for each in product(values, repeat=length)]

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, arrays) == [0 < len(each) == len(set(each)) for each in arrays]


@pytest.mark.parametrize(("count", "most", "gaps"), [(9, 9, []), (16, 3, []), (10, 10, ["/uniqueItems"])])
def test_a_set_of_too_many_values_is_left_to_the_guard(analyzer, count, most, gaps):
    schema = {"type": "array", "items": {"enum": list(range(count))}, "uniqueItems": True, "maxItems": most}
    assert pointers(analyzer.verdict(schema), "not_enforced") == gaps


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize(("least", "most"), [(0, 1), (2, 2), (3, None), (1, 3)])
@pytest.mark.parametrize("required", [[], ["b"]])
def test_a_grammar_counts_properties(analyzer, required, least, most, is_open):
    counts = {"minProperties": least} | ({"maxProperties": most} if most else {})
    declared = {"properties": {name: {"type": "null"} for name in "abc"}, "required": required}
    schema = {"type": "object", **declared, **counts, "additionalProperties": is_open}
    values = [dict.fromkeys(names) for size in range(6) for names in combinations("abcxy", size)]

    verdict = analyzer.verdict(schema, policy=Policy(engine_kind=Kind.GRAMMAR))

    assert analyzer.allows(verdict, values) == list(map(Draft202012Validator(schema).is_valid, values))


@pytest.mark.parametrize(
    "schema",
    [
        {"enum": [-4.5, -4, 0, 4.0, 4.5, "n/a", True, 1.5]},
        {"type": "number", "minimum": -5, "maximum": 5, "multipleOf": 0.5},
        {"type": "number", "minimum": 0, "maximum": 5, "multipleOf": 0.25},
    ],
)
def test_a_model_that_has_written_a_point_can_still_mean_a_whole_number(analyzer, schema):
    verdict = analyzer.verdict(schema)
    texts = ["4", "4.0", "4.5", "4.1", "4.05", "6.0"]

    assert verdict.enforcement == "Full"
    assert analyzer.allows_texts(verdict, texts) == [True] * 3 + [False] * 3


def test_a_listed_object_or_array_is_written_like_the_rest_of_the_answer(analyzer):
    schema = closed_object(size={"enum": [[640, 480], {"width": 1, "height": 2}]})
    examples = ['{"size": [640, 480]}', '{"size": {"width": 1, "height": 2}}']
    assert analyzer.verdict(schema, examples={"valid": examples}).enforcement == "Full"


def test_a_schema_that_the_backend_gets_right_stays_a_schema(analyzer):
    verdict = analyzer.verdict(closed_object(day={"enum": DAYS}, code=string(pattern="^[A-Z]{3}$")))
    assert verdict.engine.kind == "json"


def test_guidance_gets_no_pattern_that_lasts_beside_a_length(guidance):
    """Only then can it allow most tokens without trying them."""
    folded = guidance.verdict(string(pattern=r"^[^\n]+$", maxLength=300)).engine
    begun = guidance.verdict(string(pattern=r"\S", maxLength=300)).engine

    assert json.loads(folded.text) == string(pattern=r"^[^\x0a]{1,300}$")
    assert begun.kind == "grammar"


def test_where_only_a_schema_can_be_sent_it_is_wider_and_says_so(xgrammar):
    schema = closed_object(note=string(maxLength=9), share={"type": "number", "maximum": 0.01})
    verdict = xgrammar.verdict(schema, policy=AS_SCHEMA)

    assert pointers(verdict, "not_enforced") == ["/properties/note/maxLength", "/properties/share/maximum"]
    assert xgrammar.allows_texts(verdict, ['{"note": "\\"\\n", "share": 0.0000001}']) == [True]


def test_where_only_a_schema_can_be_sent_a_quote_that_gets_in_is_reported(guidance):
    verdict = guidance.verdict(string(pattern='^[^"]*$'), policy=AS_SCHEMA)
    assert pointers(verdict, "not_enforced") == ["/pattern"]


def test_a_loss_that_no_probe_foresees_is_found_by_trying_values_at_every_pointer(xgrammar, monkeypatch):
    def credulous(compiler):
        return probe_features(compiler) | {Feature.LENGTHS}

    monkeypatch.setattr("spyreform.analysis.verdicts.probe_features", credulous)
    analyzer = Analyzer(xgrammar.compiler, Backend.XGRAMMAR, Whitespace.COMPACT)
    schema = closed_object(**{f"note{number}": string(maxLength=9 + number % 2) for number in range(12)})
    definition = Definition(constraint=Constraint(kind=Kind.JSON, text=json.dumps(schema)))

    widened, chosen = analyzer.verdict(definition, AS_SCHEMA), analyzer.verdict(definition, Policy())

    assert pointers(widened, "not_enforced") == [f"/properties/note{n}/maxLength" for n in range(12)]
    assert "could not write" in widened.findings[0].message
    assert (chosen.enforcement, chosen.engine.kind) == ("Full", "grammar")


def test_a_missing_type_is_reported_wherever_it_narrows(xgrammar):
    fields = {f"f{number}": {"items": {"const": number}} for number in range(12)}
    assert pointers(xgrammar.verdict(closed_object(**fields)), "narrower") == [
        f"/properties/{n}" for n in fields
    ]


@pytest.mark.parametrize("choice", ["a\r\nb", "\t", '\\"', "#a ::= b\n", "\x01f", "a\u2028😀"])
def test_a_choice_may_hold_any_text(analyzer, choice):
    verdict = analyzer.verdict(choice=[choice, "no"])
    assert analyzer.allows_texts(verdict, [choice, "no", choice + "a"]) == [True, True, False]


@pytest.mark.parametrize(
    ("regex", "valid", "invalid"),
    [
        ("a.b", ["aéb"], ["a\nb", "a\rb"]),
        (r"a\Sb", ["a\x85b"], ["a\ufeffb"]),
        (r"[\p{L} ]+", ["José García"], ["p{L}"]),
        (r"\p{Sc}\d", ["€5"], ["€\u0665"]),
        (r"[\^~]v", ["^v", "~v"], ["av"]),
    ],
)
def test_a_regex_means_the_same_on_every_backend(analyzer, regex, valid, invalid):
    verdict = analyzer.verdict(regex=regex)

    assert verdict.enforcement == "Full"
    assert analyzer.allows_texts(verdict, valid + invalid) == [True] * len(valid) + [False] * len(invalid)


def test_a_unicode_class_that_has_no_room_allows_any_character(xgrammar):
    verdict = xgrammar.verdict(regex=r"[\p{L}]{1,30}( [\p{L}]{1,30}){0,3}")

    assert verdict.enforcement == "Partial"
    assert xgrammar.allows_texts(verdict, ["José García"]) == [True]


def test_a_regex_with_a_large_count_is_exact(analyzer):
    verdict = analyzer.verdict(regex="[^,]{1,400}")
    texts = ["a", 'a"\n' * 133, "é" * 400, "é" * 401, "a,", ","]

    assert analyzer.allows_texts(verdict, texts) == [True] * 3 + [False] * 3


@pytest.mark.parametrize("legacy", [True, False])
def test_a_string_in_a_tag_keeps_its_quotes_and_its_length(xgrammar, legacy):
    bounded, plain = closed_object(a=string(maxLength=3)), {"type": "null"}
    parts = [{"begin": f"<f={name}>", "end": "</f>"} for name in "ab"]
    pairs = list(zip(parts, [bounded, plain], strict=True))
    tags = [part | {"type": "tag", "content": {"type": "json_schema", "json_schema": s}} for part, s in pairs]
    tag = (
        {"structures": [part | {"schema": schema} for part, schema in pairs], "triggers": ["<f="]}
        if legacy
        else {"format": {"type": "triggered_tags", "tags": tags, "triggers": ["<f="]}}
    )
    verdict = xgrammar.verdict(structuralTag={"type": "structural_tag", **tag})
    texts = ['Hi <f=a>{ "a":"\\"\\nb"}</f> <f=b>null</f>', '<f=a>{"a":"abcd"}</f>', "<f=b>1</f>"]

    assert verdict.enforcement == "Full"
    assert xgrammar.allows_texts(verdict, texts) == [True, False, False]


@pytest.mark.parametrize("backend", ["xgrammar", "guidance"])
def test_a_grammar_follows_the_setting_for_whitespace(backend, request):
    schema = closed_object(days={"type": "array", "items": {"enum": DAYS}, "uniqueItems": True})
    spaced = ['{\n  "days" : [ "mon" ,"sun"\n]\n}', '{"days": [ ]}']
    with running_analyzer(backend, Whitespace.FLEXIBLE) as flexible:
        for analyzer, allowed in ((flexible, True), (request.getfixturevalue(backend), False)):
            verdict = analyzer.verdict(schema)
            assert verdict.engine.kind == "grammar"
            assert analyzer.allows_texts(verdict, spaced, spell=lambda text: [text]) == [allowed] * 2
