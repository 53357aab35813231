"""Holds restated regexes against the two engines that Pydantic uses."""

import re
from itertools import product
from random import Random

import pytest
from pydantic_core import SchemaValidator, core_schema

from spyreform.patterns.parsing import parse_pattern
from spyreform.schema.validators import build_validator
from spyreform_cli.errors import CliError
from spyreform_cli.importing.regexes.character_sets import RegexDialect
from spyreform_cli.importing.regexes.translation import translate

ATOMS = [
    *("a", "B", "é", ".", r"\.", r"\d", r"\D", r"\s", r"\S", r"\W", r"\n", r"\x41"),
    *("[a-c]", "[^a]", r"[^\sB]", r"[\]a-]", "(a|B.)", "(?i:a)", "(?-i:a)", "(?s:.)"),
]
# Python's $ also matches before a last line break, so no text ends in one.
TEXTS = [
    "".join(each) for count in range(4) for each in product("aABÉ1 .\n", repeat=count) if each[-1:] != ("\n",)
]


def random_regex(random):
    parts = (random.choice(ATOMS) + random.choice(["", "", "?", "+", "*?", "{1,2}"]) for _ in range(2))
    flags = "".join(random.sample("imsx", random.randint(1, 3)))
    start, end = random.choice(["", "^", "^", r"\A"]), random.choice(["", "$", "$"])
    return f"(?{flags}){start}{random.choice(['', ' ', '|']).join(parts)}{end}"


@pytest.mark.parametrize(
    ("dialect", "engine"), [(RegexDialect.RUST, "rust-regex"), (RegexDialect.PYTHON, "python-re")]
)
def test_a_restated_regex_matches_the_same_texts(dialect, engine):
    random = Random(0)
    for regex in (random_regex(random) for _ in range(100)):
        original = SchemaValidator(core_schema.str_schema(pattern=regex, regex_engine=engine))

        restated = build_validator({"pattern": translate(regex, dialect).pattern})

        assert [
            each for each in TEXTS if restated.is_valid(each) != original.isinstance_python(each)
        ] == [], regex


@pytest.mark.parametrize("dialect", RegexDialect)
@pytest.mark.parametrize(
    "regex",
    [
        r"\ba\b",
        r"^\b.+",
        r"^\w+\b.",
        r"^.*\b(a|B1)\b.*$",
        r".*\ba",
        r"a\b|\.\b",
        r"^a\b$",
        r"(?m)^\ba\b$",
        r"\ba\b \b1",
    ],
)
def test_a_word_boundary_is_written_out(regex, dialect):
    original = re.compile(regex, re.ASCII if dialect is RegexDialect.EXTENDED_ECMA else 0)

    pattern = translate(regex, dialect).pattern

    assert not parse_pattern(pattern).irregularities
    is_valid = build_validator({"pattern": pattern}).is_valid
    assert [each for each in TEXTS if is_valid(each) != bool(original.search(each))] == []


@pytest.mark.parametrize(
    ("regex", "valid", "invalid"),
    [
        (r"^[\w-.]+$", "a-b.c", "a/b"),
        (r"^\p{XDigit}{2}$", "fF", "fg"),
        (r"^[^]{2}$", "a\n", "a"),
        (r"^{\d}$", "{1}", "1"),
        (r"^[ -~\uD800\uDC00-\uDBFF\uDFFF]+$", "a\U0001f600", "é"),
    ],
)
def test_a_pattern_that_javascript_or_java_takes_is_imported(project, regex, valid, invalid):
    imported = project.imports(project.write("s.json", {"type": "string", "pattern": regex}))

    assert imported.misjudged([valid], [invalid]) == []


@pytest.mark.parametrize(
    ("regex", "cause"),
    [
        ("a++", "a possessive quantifier"),
        ("(?>a)", "an atomic or conditional group"),
        ("(?L)a", "the flag L"),
        ("*.txt", "a * with nothing to repeat"),
    ],
)
def test_what_cannot_be_restated_is_named(regex, cause):
    with pytest.raises(CliError, match=re.escape(f"The regex {regex} has {cause}")):
        translate(regex, RegexDialect.PYTHON)
