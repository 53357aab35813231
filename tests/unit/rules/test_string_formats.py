"""Numbers and times that a schema describes only by a pattern, as `spyreform import` writes Pydantic's."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from spyreform.findings import ConstraintError
from spyreform.rules.lints import lints
from spyreform.rules.meter import Meter
from spyreform.rules.schema_types import schema_type
from spyreform.rules.string_formats import MAX_COST, formats_of
from spyreform_cli.main import app
from tests.harness.rules import ADDS_UP, failure

MODEL = """
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel, Field


class Fields(BaseModel):
    plain: Decimal
    optional: Decimal | None
    long: Decimal = Field(max_digits=28)
    cents: Decimal = Field(max_digits=10, decimal_places=2, gt=0)
    rounded: Decimal = Field(ge=0, le=1000, multiple_of=Decimal("0.05"))
    moment: datetime
    span: timedelta
"""
WRITTEN = {
    "lookahead": {"type": ["number", "string"], "pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"},
    "integer": {"type": ["integer", "string"], "pattern": r"^\d+(\.\d+)?$"},
}


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    (file := tmp_path_factory.mktemp("model") / "model.py").write_text(MODEL)
    manifest = yaml.safe_load(CliRunner().invoke(app, ["import", f"{file}:Fields"]).stdout)
    return yaml.safe_load(manifest["spec"]["jsonSchema"])["properties"] | WRITTEN


def text(pattern):
    return {"type": "string", "pattern": pattern}


def holding(**fields):
    return {"type": "object", "properties": fields}


@pytest.mark.parametrize("name", ["plain", "optional", "long", "cents", "rounded", *WRITTEN])
@pytest.mark.parametrize(("total", "reason"), [("20.20", None), (20.2, None), ("20.25", "it is false")])
def test_a_number_with_or_without_quotes_adds_up_exactly(fields, name, total, reason):
    decimal = fields[name]
    line = holding(price={"$ref": "#/$defs/money"}, count={"type": "integer"})
    schema = holding(total=decimal, lines={"type": "array", "items": line}) | {"$defs": {"money": decimal}}
    answer = {"total": total, "lines": [{"price": "0.10", "count": 3}, {"price": 19.9, "count": 1}]}

    assert failure(ADDS_UP.rule, json.dumps(answer), schema) == reason


@pytest.mark.parametrize(("number", "half"), [("integer", 3), ("number", 3.5)])
def test_a_number_in_quotes_divides_as_the_schemas_number_does(number, half):
    schema = {"anyOf": [{"type": number}, text("^[0-9]+$")]}

    assert failure(f"self / 2 == {half} && double(self) == 7", '"7"', schema) is None


def test_digits_stay_text_where_only_another_branch_has_a_number():
    schema = {"oneOf": [holding(value={"type": "number"}), holding(value=text("^[0-9]+$"))]}

    assert failure("self.value.startsWith('00')", '{"value": "007"}', schema) is None


MONEY = text(r"^\d+(\.\d{1,2})?$")
PAYMENT = holding(
    net=MONEY,
    gross=MONEY,
    fees={"type": "array", "items": MONEY},
    serial=text(r"^\d+$"),
    postcode=text(r"^\d{5}$"),
    version=text(r"^\d+\.\d+$"),
    phone=text(r"^[0-9-]+$"),
)
PAID = {"net": "9.5", "gross": "10.50", "fees": ["1"], "serial": "7", "postcode": "01234", "version": "1.10"}


@pytest.mark.parametrize(
    "rule",
    [
        "self.net <= self.gross",
        "self.net > '5'",
        "self.serial > '10'",
        "self.?net.orValue('0') < self.phone",
        "self.net == self.gross",
        "self.gross == self.net + self.fees[0]",
        "self.fees.max() == '1'",
        "self.fees.isSorted()",
        "self.fees.sortBy(f, f)[0] == '1'",
    ],
)
def test_to_use_a_number_in_quotes_as_text_is_valid_as_in_kubernetes_and_doubtful(rule):
    [lint] = lints(rule, schema_type(PAYMENT | {"required": list(PAYMENT["properties"])}))

    assert "as text" in lint.problem
    assert "double(x)" in lint.fix


@pytest.mark.parametrize("rule", ["self.net > 5", "self.net * 2 > 5", "self.fees.sum() > 0"])
def test_a_number_that_is_always_in_quotes_must_be_converted(rule):
    with pytest.raises(ConstraintError) as caught:
        failure(rule, json.dumps(PAID), PAYMENT)

    assert "double(x)" in caught.value.finding.fix


@pytest.mark.parametrize(
    "rule",
    [
        "double(self.gross) == double(self.net) + self.fees.map(f, double(f)).sum()",
        "string(self.gross) < string(self.net)",
        "self.net + ' EUR' == '9.5 EUR' && self.gross.endsWith('0') && self.net != '0'",
        "self.postcode >= '01000' && self.postcode + self.serial == '012347'",
        "self.fees.sort() == [self.fees[0]] && self.version >= '1.0' && self.net != self.gross",
        "self.version == self.version && self.?phone.orValue('1-2') < '2'",
    ],
)
def test_such_a_number_still_works_as_text(rule):
    assert failure(rule, json.dumps(PAID), PAYMENT) is None


@pytest.mark.parametrize(
    ("pattern", "value"), [(r"^\d*$", ""), (r"^(\d+|-)$", "-"), (r"^(?!0)\d*$", ""), (r"^E\d+$", "E12")]
)
def test_a_string_that_may_be_no_numeral_stays_a_string_beside_a_number(pattern, value):
    schema = {"anyOf": [{"type": "number"}, text(pattern)]}

    assert failure(f"self == {value!r} || double(self) > 0", json.dumps(value), schema) is None


def test_a_string_function_on_a_decimal_says_why_it_is_a_number(fields):
    with pytest.raises(ConstraintError) as caught:
        failure("self.startsWith('1')", '"1.50"', fields["plain"])

    assert "with or without quotes" in caught.value.finding.fix


@pytest.mark.parametrize(
    ("date", "formats"),
    [(r"\d{4}-\d{2}-\d{2}", {"timestamp"}), (r"\d{2}-\d{2}-\d{4}", None), (r"\d\d-\d\d-\d\d", None)],
)
def test_a_pattern_is_a_time_only_if_it_starts_with_the_year(date, formats):
    assert formats_of(rf"^{date} \d\d:\d\d:\d\d$", Meter(MAX_COST)) == formats


def test_an_imported_datetime_and_timedelta_are_times(fields):
    schema = holding(start=fields["moment"], end=fields["moment"], took=fields["span"])
    answer = {"start": "2025-01-02T10:00:00+02:00", "end": "2025-01-02T09:00:00", "took": "PT60M"}
    rule = "self.start < self.end && self.end - self.start == self.took && self.took < 'PT2H'"

    assert failure(rule, json.dumps(answer), schema) is None


def test_a_pattern_with_very_many_layouts_is_plain_text():
    meter = Meter(MAX_COST)

    assert formats_of("^" + "[-+.:0-9]?" * 200 + "$", meter) is None
    assert meter.left < 0


def test_a_pattern_too_deep_to_read_leaves_the_other_fields_their_types(fields):
    schema = holding(deep=text(f"^{'(' * 900}1{')?' * 900}$"), total=fields["plain"])

    assert failure("self.total == 1.5", '{"total": "1.50"}', schema) is None
