"""Holds imported schemas against Pydantic's own validator, both ways."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from random import Random

import pytest
from pydantic import TypeAdapter

from spyreform.schema.validators import build_validator
from tests.harness import pydantic_types
from tests.harness.imports import imported_schema, with_only
from tests.harness.pydantic_types import TYPES
from tests.harness.random_values import mutated, random_value

pytestmark = pytest.mark.slow

TRIES = 400
# Pydantic does not write these as it reads them.
NOT_WRITTEN_BACK = {"paths", "secret"}
# Each of these is in docs/import.md: the schema allows only the usual forms.
NARROWER = {
    "bytes",
    "dataclass",
    "http_url",
    "any_url",
    "dsn",
    "hosts",
    "timedelta",
    "complex",
    "many_digits",
}


@pytest.fixture(scope="module")
def everything():
    return imported_schema(f"{pydantic_types.__file__}:Everything")


def without_exponents(text):
    """A pattern can count a decimal's digits only if they are written out."""
    return json.loads(
        re.sub(r'(?<=")-?[0-9.]+E[+-][0-9]+(?=")', lambda n: f"{Decimal(n[0]):f}", text.decode())
    )


class Subject:
    def __init__(self, everything, name):
        self._field = f"{name}_"
        self._schema = with_only(everything, self._field)
        self._validator = build_validator(self._schema)
        self.adapter = TypeAdapter(TYPES[name][0])
        self._known = TYPES[name][1] + TYPES[name][2]

    def allows(self, value):
        return self._validator.is_valid({self._field: value})

    def accepts(self, value):
        with suppress(ValueError, TypeError, ArithmeticError):
            self.adapter.validate_json(json.dumps(value))
            return True
        return False

    def values(self):
        random = Random(self._field)
        for _ in range(TRIES):
            value = random_value(self._schema, self._schema["properties"][self._field], random)
            yield from (value, mutated(value, random), mutated(random.choice(self._known), random))


@pytest.mark.parametrize("name", TYPES)
def test_both_agree_on_the_values_that_matter(everything, name):
    subject, (_, valid, invalid) = Subject(everything, name), TYPES[name]
    expected = [True] * len(valid) + [False] * len(invalid)

    assert list(map(subject.accepts, valid + invalid)) == expected
    assert list(map(subject.allows, valid + invalid)) == expected


@pytest.mark.parametrize("name", TYPES)
def test_what_the_schema_allows_the_type_accepts(everything, name):
    subject = Subject(everything, name)

    allowed = list(filter(subject.allows, subject.values()))

    assert len(allowed) >= 10
    assert [each for each in allowed if not subject.accepts(each)] == []


@pytest.mark.parametrize("name", [name for name in TYPES if name not in NOT_WRITTEN_BACK | NARROWER])
def test_what_the_type_accepts_the_schema_allows_as_pydantic_writes_it(everything, name):
    subject = Subject(everything, name)
    parsed = [
        subject.adapter.validate_json(json.dumps(each)) for each in subject.values() if subject.accepts(each)
    ]

    written = [without_exponents(subject.adapter.dump_json(each, by_alias=True)) for each in parsed]

    # Python's $ also matches before a last line break, which no author of a pattern means.
    written = [each for each in written if not (isinstance(each, str) and each.endswith("\n"))]
    assert len(written) >= 10
    assert [each for each in written if subject.accepts(each) and not subject.allows(each)] == []
