"""Parsing a rendering gives the value that the model wrote, whoever parses it."""

import json
from decimal import Decimal
from xml.etree import ElementTree

import pytest
import ruamel.yaml
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from spyreform.xml_mapping import NotXmlError, require_xml_can_carry
from spyreform_sidecar.gateway.check.rendering import RenderFormat, RenderingCheck
from spyreform_sidecar.gateway.output import Cause, ModelOutput

AWKWARD = [
    *("", " ", "NO", "y", "Off", "~", "null", "010", "0o7", "1_000", "1:30", "1e3", ".inf", "2026-03-01"),
    *("<<", "=", "- a", "a: b", "a #b", "!!x", "&a", "---", "]]>", "<a>&amp;", "'\"\\", "k" * 1100),
    *(" a\n", "\n", "a\r\nb", "a\n\n", "\n a", "\ta", "a \nb", "\x85", "\u2028", "\ufeff", "\xa0", "🙂"),
]
NUMBERS = [
    "0",
    "-0",
    "12.50",
    "1e5",
    "1E-7",
    "-2e+300",
    "0.1234567890123456789012",
    "9" * 40,
    "0e" + "9" * 30,
]
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def values(texts, keys):
    scalars = texts.map(json.dumps) | st.sampled_from([*NUMBERS, "true", "false", "null"])

    def containers(inner):
        objects = st.dictionaries(keys.map(json.dumps), inner)
        return st.lists(inner).map(lambda items: f"[{','.join(items)}]") | objects.map(
            lambda members: "{" + ",".join(map(":".join, members.items())) + "}"
        )

    return st.recursive(scalars, containers, max_leaves=8)


def exact(literal):
    return Decimal(literal if float(literal) else 0)


def typed(value):
    """`==` takes true for 1, and does not see the order of keys."""
    if isinstance(value, dict):
        return {"members": [(key, typed(member)) for key, member in value.items()]}
    return list(map(typed, value)) if isinstance(value, list) else (isinstance(value, bool), value)


class Yaml11(yaml.SafeLoader):
    pass


Yaml11.add_constructor("tag:yaml.org,2002:float", lambda _, node: Decimal(node.value))


def from_xml(element):
    match element.get("type"):
        case "object":
            return {each.tag: from_xml(each) for each in element}
        case "array":
            return list(map(from_xml, element))
        case None:
            return element.text or ""
    return json.loads(element.text or "null", parse_float=Decimal)


async def rendered(rendering, text):
    output = ModelOutput(text, "", may_be_stopped=False, may_be_aborted=False)
    return await RenderingCheck(rendering).run(output) or output.rendering


any_texts = st.sampled_from(AWKWARD) | st.text()


@seeded
@given(values(any_texts, any_texts))
async def test_yaml_reads_the_same_under_both_versions(text):
    written = await rendered(RenderFormat.YAML, text)

    assert typed(yaml.load(written, Yaml11)) == typed(json.loads(text, parse_float=exact))
    assert typed(ruamel.yaml.YAML(typ="safe", pure=True).load(written)) == typed(json.loads(text))
    assert "!!float" not in written


@seeded
@given(values(st.sampled_from(AWKWARD), st.sampled_from(["a", "item", "type", "größe", "名前", "_a.b-1"])))
async def test_xml_reads_the_same(text):
    written = await rendered(RenderFormat.XML, text)
    assert typed(from_xml(ElementTree.fromstring(written))) == typed(json.loads(text, parse_float=exact))


@seeded
@given(any_texts, any_texts)
async def test_any_other_key_or_text_is_carried_or_refused(key, text):
    written = await rendered(RenderFormat.XML, json.dumps({key: text}))
    if isinstance(written, str):
        assert from_xml(ElementTree.fromstring(written)) == {key: text}
    else:
        assert written.cause is Cause.UNRENDERABLE


@pytest.mark.parametrize("rendering", RenderFormat)
async def test_a_number_keeps_its_digits(rendering):
    assert "12.50" in await rendered(rendering, '{"price": 12.50}')


@pytest.mark.parametrize(
    ("keys", "cause"), [({"type": "string"}, "may have any keys"), ({"enum": ["a", "1"]}, 'the key "1"')]
)
def test_a_map_whose_keys_cannot_name_elements_is_refused_beforehand(keys, cause):
    with pytest.raises(NotXmlError, match=cause):
        require_xml_can_carry({"propertyNames": keys, "additionalProperties": {"type": "integer"}})
