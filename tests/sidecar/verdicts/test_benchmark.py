"""The benchmark of verdicts counts what it says it does."""

import json

import pytest

from benchmarks.instances import in_declared_order, texts_of, with_awkward_strings
from benchmarks.verdicts import main


@pytest.mark.slow
def test_it_counts_served_and_full_schemas(tmp_path, capsys):
    unique = {"type": "array", "uniqueItems": True}
    records = [
        {"name": "full", "schema": {"type": "null"}, "tests": [{"valid": True, "data": None}]},
        {"name": "partial", "schema": unique, "tests": [{"valid": False, "data": [1, 1]}]},
        {"name": "broken", "schema": {"$ref": "#/gone"}, "tests": []},
        {"name": "mislabelled", "schema": {"type": "null"}, "tests": [{"valid": False, "data": None}]},
    ]
    (file := tmp_path / "schemas.jsonl").write_text("\n".join(map(json.dumps, records)))

    main([str(file), "--backend=guidance"])

    table = capsys.readouterr().out
    assert "| Served | 2 (50.0%) | 3 (75.0%) |" in table
    assert "| Full |  | 2 (50.0%) |" in table
    assert "without saying so | 1 | 1 |" in table


def test_keys_are_put_in_the_order_of_the_branch_that_fits():
    pair = {"type": "object", "properties": {"b": {}, "a": {}}}
    schema = {"items": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/pair"}]}, "$defs": {"pair": pair}}
    [ordered] = in_declared_order([{"z": 0, "a": 1, "b": 2}], schema, schema)
    assert list(ordered.items()) == [("b", 2), ("a", 1), ("z", 0)]


def test_only_keys_that_the_schema_says_nothing_of_may_be_left_out():
    schema = {"type": "object", "properties": {"a": {}}}

    assert '{"a":1}' in texts_of({"z": 0, "a": 1}, schema, whole=False)
    assert '{"a":1}' not in texts_of({"z": 0, "a": 1}, schema)
    assert '{"a":1}' not in texts_of({"z": 0, "a": 1}, schema | {"additionalProperties": True}, whole=False)


def test_a_string_becomes_as_awkward_as_its_schema_allows():
    schema = {"prefixItems": [{}, {"const": "ab"}, {"pattern": "^.*$"}]}
    free, fixed, one_line = with_awkward_strings(["ab"] * 3, schema)

    assert (set(free), fixed, set(one_line)) == (set('ab"\né'), "ab", set('ab"é'))
