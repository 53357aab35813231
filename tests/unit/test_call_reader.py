"""However a model's text is cut into tokens, the same calls or the same answer come out."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spyreform_sidecar.gateway.dialects.calls import (
    ARGUMENT_KEYS,
    CLOSINGS,
    OPENINGS,
    SEPARATORS,
    CallFormat,
    Calling,
    CallReader,
    call_header,
)

NAMES = ["look", "lookup", 'say "é"']
FORMAT = CallFormat(Calling.OPTIONAL, {name: name for name in NAMES}, "auto")

texts = st.text('{}[]"\\,: \na<>')
values = st.recursive(
    texts | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6
)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def read(text, length):
    reader, answer, calls = CallReader(FORMAT), "", []
    for start in range(0, len(text) + 1, length):
        delta = reader.read(text[start : start + length], is_last=start + length > len(text))
        answer += delta.text
        for call in delta.calls:
            if call.name is not None:
                calls.append([call.name, ""])
            calls[call.index][1] += call.arguments
    return answer, [tuple(call) for call in calls]


@pytest.mark.slow
@seeded
@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.dictionaries(texts, values).map(json.dumps)), min_size=1),
    *(st.sampled_from(each) for each in (("", *OPENINGS), SEPARATORS, ("", *CLOSINGS), ARGUMENT_KEYS)),
    st.sampled_from([1, 2, 7, 10_000]),
)
def test_calls_are_read_in_every_framing(calls, opening, separator, closing, key, length):
    written = (f"{call_header(name, key)}{arguments}}}" for name, arguments in calls)
    assert read(opening + separator.join(written) + closing, length) == ("", calls)


@seeded
@given(values.map(json.dumps) | texts, st.sampled_from([1, 3, 10_000]))
def test_an_answer_comes_out_as_it_went_in(text, length):
    assert read(text, length) == (text, [])


@pytest.mark.parametrize(
    "text",
    ['{"name": "look", "age": 3}', '[{"name": "other", "arguments": {}}]', "<tool_call>", '{"name": "look'],
)
def test_an_answer_may_begin_like_a_call(text):
    assert read(text, 1) == (text, [])


def test_an_answer_is_held_back_only_until_it_differs_from_a_call():
    reader = CallReader(FORMAT)
    released = [reader.read(token, is_last=False).text for token in ('{"', "name", '": "', "Bob", '"')]
    assert released == ["", "", "", '{"name": "Bob', '"']
