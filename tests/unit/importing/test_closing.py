"""Closing objects lets in nothing that the source refuses, although a `oneOf` counts what a value fits."""

import copy
from itertools import product
from random import Random

import pytest

from spyreform.schema.validators import build_validator
from spyreform_cli.importing.rewrites.closing import close_objects

NAMES = "abc"
MEMBERS = [None, 1, 2, "text", {}, {"a": 1}, {"b": 1}, {"c": 1}]
OBJECTS = [
    {name: member for name, member in zip(NAMES, members, strict=True) if member is not None}
    for members in product(MEMBERS, repeat=len(NAMES))
]


def random_object(random, *, is_inner=False):
    leaves = [{"const": 1}, {"const": 2}, {"type": "integer"}, {}]
    properties = {
        name: dict(random.choice(leaves if is_inner else [*leaves, random_object(random, is_inner=True)]))
        for name in random.sample(NAMES, random.randint(1, 2))
    }
    required = [name for name in properties if random.random() < 0.6]
    others = {"additionalProperties": random.random() < 0.5} if random.random() < 0.2 else {}
    return {"type": "object", "properties": properties, "required": required, **others}


def random_union(random, *, is_inner=False):
    def branch():
        if not is_inner and random.random() < 0.4:
            return random_union(random, is_inner=True)
        return random_object(random) if random.random() < 0.8 else {"type": "string"}

    union = {random.choice(["oneOf", "oneOf", "anyOf"]): [branch() for _ in range(random.randint(2, 3))]}
    beside = [random_object(random), {"type": "object", "required": [random.choice(NAMES)]}, {}]
    return union | random.choices(beside, [3, 3, 14])[0]


def test_what_the_closed_schema_allows_the_source_accepts():
    random, closed_objects = Random(0), 0
    for _ in range(400):
        closed = copy.deepcopy(source := random_union(random))

        closed_objects += close_objects(closed)

        allowed = filter(build_validator(closed).is_valid, OBJECTS)
        assert all(map(build_validator(source).is_valid, allowed)), source
    assert closed_objects > 400


def test_the_branches_of_a_union_within_a_union_are_each_closed(project):
    def tagged(tag):
        data = {"type": "object", "properties": {tag: {"type": "null"}}}
        return {"type": "object", "properties": {"is": {"const": tag}, "data": data}, "required": ["is"]}

    schema = {"oneOf": [{"oneOf": [tagged("a"), tagged("b")]}, {"oneOf": [tagged("c"), tagged("d")]}]}

    imported = project.imports(project.write("s.json", schema))

    assert imported.misjudged([{"is": "a", "data": {"a": None}}], [{"is": "a", "data": {"c": None}}]) == []
    assert "`check` will" not in imported.notes


def test_no_bound_lets_in_a_value_that_fits_two_branches(project):
    lists = {"oneOf": [{"type": "array"}, {"type": "array", "maxItems": 2000, "items": {"const": 1}}]}
    texts = {"oneOf": [{"type": "string"}, {"type": "string", "maxLength": 20_000, "pattern": "^a"}]}
    schema = {"type": "object", "properties": {"list": lists, "text": texts}}

    imported = project.imports(project.write("s.json", schema))

    assert (
        imported.misjudged([{"list": [2], "text": "b"}], [{"list": [1] * 1001}, {"text": "a" * 10_001}]) == []
    )


@pytest.mark.parametrize(
    ("beside", "branches"),
    [
        (
            {"type": "object", "required": ["is"]},
            [{"properties": {"is": {"const": tag}, "text": {"type": "string"}}} for tag in "ab"],
        ),
        (
            {"type": "object", "properties": {"id": {"type": "integer"}}},
            [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"],
        ),
        ({"type": "string"}, [{"format": "date"}, {"format": "date-time"}]),
    ],
    ids=["required", "type", "formats"],
)
def test_what_stands_beside_a_union_keeps_its_branches_apart(project, beside, branches):
    imported = project.imports(project.write("s.json", {**beside, "oneOf": branches}))

    assert "`check` will" not in imported.notes
