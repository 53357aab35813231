"""Random edits to random schemas, with the `jsonschema` package as the judge of every verdict."""

import copy
import json
import random
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from spyreform.compatibility.results import BreakingChange, Direction
from spyreform.compatibility.review import incompatibilities
from spyreform.constraint import Constraint, Kind
from spyreform.schema.keywords import subschemas

pytestmark = pytest.mark.slow

NAMES = ["a", "b", "xa"]
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 6, 0.5, 2.5, "", "a", "b", "ab", "xa", "aaa", "1", "a1b2"]
PATTERNS = ["^a", "a$", "^[ab]*$", "^[a-z]+$", "[0-9]", "^x"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_keywords(chance, depth):
    def inner():
        return {"$ref": "#"} if chance.random() < 0.15 else random_schema(chance, depth - 1)

    def branches():
        return [random_schema(chance, depth - 1) for _ in range(2)]

    def some(options):
        return chance.sample(options, chance.randint(1, 3))

    plain = [
        lambda: {"type": some(TYPES)},
        lambda: {"type": chance.choice(TYPES)},
        lambda: {"enum": some(SCALARS)},
        lambda: {chance.choice(["minimum", "maximum", "exclusiveMinimum"]): chance.randint(0, 3)},
        lambda: {"multipleOf": chance.choice([0.5, 2, 3])},
        lambda: {chance.choice(["min", "max"]) + chance.choice(["Length", "Items", "Properties"]): 2},
        lambda: {"pattern": chance.choice(PATTERNS)},
        lambda: {"required": some(NAMES)},
        lambda: {"additionalProperties": False},
        lambda: {"uniqueItems": True},
    ]
    nested = [
        lambda: {"type": "object", "properties": {name: inner() for name in some(NAMES)}},
        lambda: {"type": "array", "items": inner()},
        lambda: {chance.choice(["additionalProperties", "contains", "unevaluatedProperties"]): inner()},
        lambda: {"patternProperties": {chance.choice(PATTERNS): inner()}},
        lambda: {"propertyNames": {"pattern": chance.choice(PATTERNS)}},
        lambda: {"prefixItems": [inner()]},
        lambda: {chance.choice(["anyOf", "oneOf", "allOf"]): branches()},
        lambda: {"not": branches()[0]},
        lambda: dict(zip(["if", "then"], branches(), strict=True)),
        lambda: {"dependentRequired": {"a": ["b"]}},
    ]
    return chance.choice(plain + (nested + nested[:2] * 3 if depth > 0 else []))()


def random_schema(chance, depth):
    return {key: value for _ in range(2) for key, value in random_keywords(chance, depth).items()}


def edited(chance, schema):
    schema = copy.deepcopy(schema)
    place = chance.choice([each for _, each in subschemas(schema)])
    if chance.random() < 0.4:
        del place[chance.choice(list(place))]
    else:
        place.update(random_keywords(chance, 1))
    return schema


def random_value(chance, depth=2):
    shape = chance.choice(["scalar", "array", "object"]) if depth else "scalar"
    if shape == "array":
        return [random_value(chance, depth - 1) for _ in range(chance.randint(0, 3))]
    if shape == "object":
        names = chance.sample([*NAMES, "1"], chance.randint(0, 3))
        return {name: random_value(chance, depth - 1) for name in names}
    return chance.choice(SCALARS)


def verdict_on(old, new, values):
    """Fails unless the oracle agrees."""
    constraints = (Constraint(kind=Kind.JSON, text=json.dumps(each)) for each in (old, new))
    found = incompatibilities(*constraints, Direction(new_writes=True, tolerant=False))
    reader, writer = Draft202012Validator(old), Draft202012Validator(new)

    def breaks(value):
        return writer.is_valid(value) and not reader.is_valid(value)

    if not found:
        assert not [value for value in values if breaks(value)], (old, new)
        return "compatible"
    examples = [
        json.loads(each.example) for each in found if isinstance(each, BreakingChange) and each.example
    ]
    assert all(map(breaks, examples)), (old, new, examples)
    return "example" if examples else "neither"


@pytest.mark.parametrize("seed", range(3))
def test_verdicts_agree_with_an_independent_validator(seed):
    chance = random.Random(seed)
    values = SCALARS + [random_value(chance) for _ in range(150)]
    verdicts = Counter()
    for _ in range(40):
        one = random_schema(chance, 2)
        other = edited(chance, one)
        verdicts.update([verdict_on(one, other, values), verdict_on(other, one, values)])
    assert min(verdicts["compatible"], verdicts["example"]) >= 10
    assert verdicts["neither"] <= 4
