"""Finds out what this very build of a backend enforces, by trying small constraints on it.

Each probe is spelt as lowering would spell it. A feature is there if its grammar allows every valid text and
no invalid one.
"""

import json
from itertools import compress
from typing import Any, NamedTuple

from spyreform.analysis.compiler import Compiler, CompileRequest, CompileStatus
from spyreform.analysis.examples import spacings
from spyreform.constraint import Kind
from spyreform.documents import compact_json
from spyreform.lowering import Feature
from spyreform.lowering.features import FORMAT_FEATURES

BUDGET_SECONDS = 120


class ProbesFailed(Exception):
    """The backend cannot even compile the probes, so nothing can be said about any schema."""


class _Probe(NamedTuple):
    constraint: dict[str, Any]
    """A schema or a structural tag."""
    valid: list[Any]
    invalid: list[Any]


def _string(**keywords: Any) -> dict[str, Any]:
    return {"type": "string", **keywords}


def _object(names: str = "", **keywords: Any) -> dict[str, Any]:
    return {"type": "object", **({"properties": dict.fromkeys(names, _NULL)} if names else {}), **keywords}


def _format(name: str, valid: str, *invalid: str) -> dict[Feature, _Probe]:
    return {FORMAT_FEATURES[name]: _Probe(_string(format=name), [valid], list(invalid))}


_NULL = {"type": "null"}
_BOOLEAN = {"type": "boolean"}
_X_NAMES = {"type": ["object"], "patternProperties": {"^x[a-z]*$": _BOOLEAN}}

_PROBES = {
    Feature.LENGTHS: _Probe(_string(minLength=2, maxLength=3), ["ab", "a\nb", 'a"b'], ["a", "abcd"]),
    Feature.PATTERNS: _Probe(
        _string(pattern="^(?:a|b)(?:-[0-9]+){0,1}$"), ["a", "b-1"], ["a1", "c", "ab", "xa"]
    ),
    Feature.COUNTED_PATTERNS: _Probe(_string(pattern="^[a-z]{2,3}$"), ["ab", "abc"], ["a", "abcd"]),
    Feature.CHOICES_AT_PATTERN_ENDS: _Probe(_string(pattern="^(?:a|a{1,2})$"), ["a", "aa"], ["aaa"]),
    Feature.PATTERNS_ON_VALUES: _Probe(_string(pattern=r'^a[\x0a"\\]$'), ["a\n", 'a"', "a\\"], ["an"]),
    Feature.SAFE_WILDCARDS: _Probe(
        _string(pattern=r"^[^a\u2028]{1,3}$"), ["b"], [b'"b"b"', b'"\t"', b'"\\"']
    ),
    Feature.CLASSES_WITHOUT_QUOTES: _Probe(_string(pattern=r'^[^"\\]$'), ["a"], ['"', "\\"]),
    Feature.UNICODE_CLASSES: _Probe(_string(pattern=r"^\p{Lu}$"), ["A", "Ä"], ["a", "p"]),
    Feature.COMBINED_STRING_KEYWORDS: _Probe(
        _string(format="email", maxLength=7, allOf=[_string(pattern="^a[a-z@.]*$")]),
        ["a@b.org"],
        ["ab@b.org", "b@b.org", "abc"],
    ),
    Feature.INTEGER_BOUNDS: _Probe(
        {"type": "integer", "minimum": -5, "maximum": 120}, [-5, 0, 120], [-6, 121, 1000]
    ),
    Feature.ROUND_INTEGER_BOUNDS: _Probe(
        {
            "anyOf": [
                {"type": "integer", "minimum": low, "maximum": high}
                for low, high in ((-59, -20), (3, 7), (1200, 1299), (20000, 49999))
            ]
        },
        [-59, -20, 3, 7, 1200, 1299, 20000, 49999],
        [-60, -19, 2, 8, 1199, 1300, 19999, 50000],
    ),
    Feature.NUMBER_BOUNDS: _Probe(
        {"type": "number", "exclusiveMinimum": 0.5, "maximum": 2.25},
        [0.75, 0.50000001, 1, 2.25],
        [0.5, 0.25, 2.5, 3],
    ),
    Feature.HUGE_BOUNDS: _Probe(
        {
            "anyOf": [
                {"type": "integer", "minimum": -(2**63)},
                {"type": "number", "minimum": 0, "maximum": 1e30},
            ]
        },
        [-1, 1.5],
        [-1.5],
    ),
    Feature.CLOSE_EXCLUSIVE_BOUNDS: _Probe(
        {"type": "number", "exclusiveMinimum": 0, "maximum": 0.5}, [0.25], [0]
    ),
    Feature.NEGATIVE_MULTIPLES: _Probe({"type": "integer", "multipleOf": 7}, [-7], [-8]),
    Feature.MULTIPLES: _Probe({"type": "number", "multipleOf": 0.25, "minimum": 1}, [1.75], [1.3, 0.5]),
    Feature.UNBOUNDED_INTEGER_MULTIPLES: _Probe({"type": ["integer"], "multipleOf": 7}, [14, -7], [15]),
    Feature.ITEM_COUNTS: _Probe(
        {"type": "array", "items": _NULL, "minItems": 1, "maxItems": 2},
        [[None], [None] * 2],
        [[], [None] * 3],
    ),
    Feature.TUPLES: _Probe(
        {"type": "array", "prefixItems": [_NULL, _BOOLEAN], "items": False, "minItems": 2},
        [[None, True]],
        [[True, None], [None], [None, True, True]],
    ),
    Feature.REQUIRED: _Probe(_object("ab", required=["b"]), [{"b": None}], [{}, {"a": None}]),
    Feature.OPEN_BY_DEFAULT: _Probe(_object("a"), [{"a": None, "z": 1}], []),
    Feature.ADDITIONAL_PROPERTIES: _Probe(
        _object("a", additionalProperties=_BOOLEAN), [{"a": None}], [{"z": 1}, {"a": True}]
    ),
    Feature.FALSE_PROPERTIES: _Probe(
        _object(properties={"a": False}, additionalProperties=True), [{"b": 1}], [{"a": 1}]
    ),
    Feature.UNUSUAL_NAMES: _Probe(
        _object('é"', additionalProperties=True), [{"é": None}], [{"é": 1}, {'"': 1}]
    ),
    Feature.PATTERN_PROPERTIES: _Probe(
        _object("a", required=["a"], additionalProperties=False) | _X_NAMES,
        [{"a": None}, {"a": None, "x": True, "xy": False}],
        [{"x": True}, {"a": None, "x": None}, {"a": None, "y": True}],
    ),
    Feature.NAMES_BEFORE_PATTERNS: _Probe(
        _object(properties={"x": {"const": True}}, additionalProperties=True) | _X_NAMES,
        [{"x": True}],
        [{"x": False}, {"xy": None}],
    ),
    Feature.PROPERTY_COUNTS: _Probe(
        _object(additionalProperties=_NULL, minProperties=1, maxProperties=2),
        [{"a": None}],
        [{}, dict.fromkeys("abc")],
    ),
    Feature.OPTIONAL_PROPERTY_COUNTS: _Probe(
        _object("abc", minProperties=1, maxProperties=2), [{"b": None}], [{}, dict.fromkeys("abc")]
    ),
    Feature.SCHEMAS_IN_TAGS: _Probe(
        {
            "type": "structural_tag",
            "structures": [{"begin": "a=", "schema": _NULL, "end": ";"}],
            "triggers": ["a="],
        },
        [b"a=null;"],
        [b"a=true;"],
    ),
    **_format("date", "2032-02-29", "2030-13-02", "2030-09-31", "2030-02-29"),
    **_format("time", "10:00:00Z", "25:00:00Z", "10:00:60Z", "10:00:00"),
    **_format("date-time", "2030-01-02T10:00:00Z", "2030-02-29T10:00:00Z", "2030-01-02T10:00:60Z"),
    **_format("duration", "P1D", "1D", "P"),
    **_format("email", "a@b.test", "ab", "a b@b.test", "a@ab--c.test"),
    **_format("hostname", "A.test", "a b", "-a", "ab--c.test"),
    **_format("ipv4", "192.0.2.1", "192.0.2.300", "192.0.2.01"),
    **_format("ipv6", "::ffff:192.0.2.1", "zz::1", "1::2::3", "::ffff:01.2.3.4"),
    **_format("uuid", "123e4567-e89b-42d3-A456-426614174000", "123"),
    **_format("uri", "s3://a.test/x", "a b", "/x"),
    **_format("uri-reference", "https://a.test/x", "a b", "1:x"),
    **_format("uri-template", "/a/{b}", "/a/{b"),
}


def probe_features(compiler: Compiler) -> frozenset[Feature]:
    requests = [_request(probe) for probe in _PROBES.values()]
    results = compiler.probe(requests, BUDGET_SECONDS)
    if not any(result.outcome is CompileStatus.COMPILED for result in results):
        raise ProbesFailed(
            f"The backend compiles none of its probes: {results[0].message or results[0].outcome}"
        )
    features = set()
    for (feature, probe), request, result in zip(_PROBES.items(), requests, results, strict=True):
        allowed = set(compress(request.texts, result.accepts))
        writes_valid = all(allowed.intersection(_texts(value)) for value in probe.valid)
        if writes_valid and all(allowed.isdisjoint(_texts(value)) for value in probe.invalid):
            features.add(feature)
    return frozenset(features)


def _request(probe: _Probe) -> CompileRequest:
    texts = [text for value in probe.valid + probe.invalid for text in _texts(value)]
    kind = Kind.STRUCTURAL_TAG if "structures" in probe.constraint else Kind.JSON
    return CompileRequest(kind=kind, text=compact_json(probe.constraint), texts=texts)


def _texts(value: Any) -> list[str]:
    """Bytes stand for a text as it is, which need not be JSON."""
    return [value.decode()] if isinstance(value, bytes) else spacings(json.dumps(value, ensure_ascii=False))
