"""What a class checks and no schema can is named, and the manifest has the advised settings."""

import pytest

CHECKED = """
from datetime import datetime
from enum import Enum
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, Json, PastDate, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema, WithJsonSchema


def even(number):
    return number


class Unit(Enum):
    BOX = "box"


class Line(BaseModel):
    count: Annotated[int, AfterValidator(even)]
    sku: str

    @field_validator("sku")
    @classmethod
    def in_stock(cls, sku):
        return sku

    def model_post_init(self, context):
        pass


class Invoice(BaseModel):
    lines: list[Line]
    returned: set[Line]
    unit: Unit
    packed_in: Literal[Unit.BOX]
    issued: PastDate
    due: datetime = Field(gt=datetime(2020, 1, 1))
    extra: Json
    code: Annotated[int, WithJsonSchema({"type": "string"})]
    owner: SkipJsonSchema[str]
    cache: SkipJsonSchema[str] = ""
    paid: bool = Field(json_schema_extra={"nullable": True})

    @model_validator(mode="after")
    def adds_up(self):
        return self
"""
PLAIN = """
from pydantic import BaseModel


class Ticket(BaseModel, extra="{}"):
    tags: list[str]
"""


def test_code_and_what_depends_on_the_time_are_named(project):
    notes = project.imports(project.write("models.py", CHECKED) + ":Invoice").notes

    assert {line.partition(" is not carried")[0] for line in notes.splitlines() if "carried" in line} == {
        "The code of Invoice.adds_up",
        "Line: The code of Line.model_post_init",
        "Line.count: The code of even",
        "Line.sku: The code of Line.in_stock",
        "/properties/issued: Being in the past",
        "/properties/due: The constraint gt=2020-01-01T00:00:00",
        "/properties/extra: That the text is JSON",
        "Invoice.returned: That the items of a set need a hash, which these lack,",
        "Invoice.packed_in: That Pydantic cannot read <Unit.BOX: 'box'> from JSON",
        "Invoice.code: The type behind WithJsonSchema",
        "Invoice.owner: A required field under SkipJsonSchema",
    }
    assert "`check` will" not in notes


@pytest.mark.parametrize(
    ("extra", "is_open", "is_tolerant"),
    [("ignore", False, True), ("forbid", False, False), ("allow", True, True)],
)
def test_the_manifest_has_the_advised_settings(project, extra, is_open, is_tolerant):
    imported = project.imports(project.write("models.py", PLAIN.format(extra)) + ":Ticket")

    tags = imported.schema["properties"]["tags"]
    assert (tags["maxItems"], tags["items"]["maxLength"]) == (1_000, 10_000)
    assert (imported.schema["additionalProperties"], imported.spec.tolerant_clients) == (is_open, is_tolerant)
    assert imported.spec.generation.describe_in_prompt
    assert "carried" not in imported.notes


def test_the_bounds_and_the_closing_can_be_declined(project):
    source = project.write("models.py", PLAIN.format("ignore")) + ":Ticket"

    imported = project.imports(source, "--no-close", "--no-default-bounds")

    assert (imported.accepts({"tags": ["a" * 10_001] + [""] * 1_000, "more": 1}), imported.notes) == (
        True,
        "",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("class Ticket(:\n", "SyntaxError"),
        ("raise SystemExit(0)\n", "The module exits when it is imported"),
        ("raise KeyError('TOKEN')\n", "KeyError: 'TOKEN'"),
        ("class Ticket:\n    pass\n", "Unable to generate pydantic-core schema"),
        (PLAIN.format("ignore").replace("list[str]", "'Gone'"), "not fully defined"),
        (PLAIN.format("ignore").replace("pydantic", "pydantic.v1"), "Ticket is a Pydantic 1 model."),
    ],
)
def test_a_module_that_cannot_be_described_is_named(project, text, cause):
    message = project.refusal(project.write("models.py", text) + ":Ticket")

    assert message.startswith("models.py:Ticket: ")
    assert cause in message


@pytest.mark.parametrize(
    ("field", "valid", "invalid"),
    [
        ("max_length=254, json_schema_extra={'format': 'email'}", ["a@b.org"], ['"a"@b.org', "a@b"]),
        ("min_length=3, max_length=5000", ["a b", "a    b ", "abc\n"], ["ab ", " ab", "a"]),
    ],
    ids=["email", "stripped"],
)
def test_a_long_bound_on_text_draws_no_warning(project, field, valid, invalid):
    text = f"""
from pydantic import BaseModel, Field

class Ticket(BaseModel, str_strip_whitespace=True):
    text: str = Field({field})
"""

    imported = project.imports(project.write("models.py", text) + ":Ticket")

    assert imported.misjudged([{"text": each} for each in valid], [{"text": each} for each in invalid]) == []
    assert ("`check` will" in imported.notes, "spaces in a row" in imported.notes) == (False, "min" in field)


def test_classes_whose_tags_have_defaults_are_bounded(project):
    text = """
from typing import Literal
from pydantic import BaseModel, Field

class Reply(BaseModel):
    action: Literal["reply"] = "reply"
    text: str

class Escalate(Reply):
    action: Literal["escalate"] = "escalate"

class Turn(BaseModel):
    step: Reply | Escalate = Field(discriminator="action")
"""

    imported = project.imports(project.write("models.py", text) + ":Turn")

    texts = [each["properties"]["text"] for each in imported.schema["$defs"].values()]
    assert ([each["maxLength"] for each in texts], "`check` will" in imported.notes) == ([10_000] * 2, False)


def test_what_is_made_from_a_set_has_one_order(project, monkeypatch):
    text = PLAIN.format("ignore").replace("list[str]", "list[str] = list(set('abcdefgh'))")
    source, manifests = project.write("models.py", text) + ":Ticket", set()

    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        manifests.add(project.imports(source).text)

    assert len(manifests) == 1
