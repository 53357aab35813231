"""What `import` writes draws no warning, and what a backend then writes, the source accepts."""

import json
import re

import pytest
from pydantic import TypeAdapter

from spyreform.analysis.compiler import CompileRequest
from tests.harness import pydantic_types
from tests.harness.imports import LABELLED_COMPONENTS, OPENAPI, imported_schema, run_import, with_only
from tests.harness.manifests import closed_object
from tests.harness.pydantic_types import TYPES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def everything():
    return imported_schema(f"{pydantic_types.__file__}:Everything")


def warnings(verdict):
    return [(each.code, each.pointer) for each in verdict.findings]


@pytest.mark.parametrize("name", TYPES)
def test_a_pydantic_type(analyzer, everything, name):
    field, (type, valid, _) = f"{name}_", TYPES[name]

    verdict = analyzer.verdict(with_only(everything, field))

    assert warnings(verdict) == []
    assert analyzer.allows(verdict, [{field: each} for each in valid]) == [True] * len(valid)
    request = CompileRequest(kind=verdict.engine.kind, text=verdict.engine.text, walks=8)
    for sample in analyzer.compiler.compile(request, 30).samples:
        TypeAdapter(type).validate_json(json.dumps(json.loads(sample)[field]))


@pytest.mark.parametrize("name", LABELLED_COMPONENTS)
def test_an_openapi_component(analyzer, name):
    verdict = analyzer.verdict(imported_schema(OPENAPI, f"--pick={name}"))

    assert warnings(verdict) == []


ZOD_EMAIL = (
    r"^(?:[A-Za-z0-9_'+\-]+\.)*[A-Za-z0-9_'+\-]*[A-Za-z0-9_+-]@(?:[A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
)


def test_the_warnings_that_remain_are_those_that_import_names(xgrammar, tmp_path):
    schema = closed_object(
        email={"type": "string", "format": "email", "pattern": ZOD_EMAIL},
        plain_email={"type": "string", "format": "email", "maxLength": 254},
        when={"oneOf": [{"type": "string", "format": each} for each in ("date", "date-time")]},
        word={"type": "string", "pattern": r"\b(cat|dog)\b"},
        tags={"type": "array", "items": {"type": "string"}, "uniqueItems": True},
        fraction={"oneOf": [{"type": "integer"}, {"type": "number"}]},
    )
    (file := tmp_path / "s.json").write_text(json.dumps(schema))

    named = re.findall("^(.*): `check` will warn", run_import(file).stderr, re.MULTILINE)

    assert sorted(named) == ["/properties/fraction/oneOf", "/properties/tags/uniqueItems"]
    assert sorted(each.pointer for each in xgrammar.verdict(imported_schema(file)).findings) == sorted(named)
