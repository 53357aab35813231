"""Compares two JSON Schemas: a proof, or else examples that the validator of outputs confirms."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from jsonschema_rs.canonical import CanonicalizationError, RawView

from spyreform.compatibility.counterexamples import counterexamples
from spyreform.compatibility.explanation import Explainer
from spyreform.compatibility.forms import Form, covers, form_of, unfolded
from spyreform.compatibility.locations import defining, in_place_subschemas, nearest
from spyreform.compatibility.normalization import IncomparableError, normalize
from spyreform.compatibility.proof import Prover
from spyreform.compatibility.results import BreakingChange, Direction, Incompatibility, Unproven
from spyreform.compatibility.samples import Sampler, SamplingLimitError
from spyreform.documents import compact_json
from spyreform.schema.drafts import Draft
from spyreform.schema.source import Source
from spyreform.schema.validators import build_validator
from spyreform.validation.schema import SchemaCheck

MAX_EXAMPLES = 24


def compare_schemas(old: Source, new: Source, direction: Direction) -> list[Incompatibility]:
    writer, reader = direction.roles(old, new)
    prover = Prover()
    try:
        inner, outer = normalize(writer), normalize(reader)
        if prover.proves(inner, outer):
            return _whole_fractions(writer, reader, inner)
        if direction.tolerant:
            outer = normalize(reader, tolerant=True)
    except (IncomparableError, CanonicalizationError) as error:
        return [Unproven(str(error))]
    if (failure := prover.failure_path(inner, outer)) is None:
        return []
    explainer, validator = Explainer(old, new, direction), build_validator(reader.root)
    breaking_changes: dict[str, Incompatibility] = {}
    for example, text in islice(_confirmed(counterexamples(inner, outer, prover), writer), MAX_EXAMPLES):
        for change in explainer.breaking_changes(example, text, validator.iter_errors(example)):
            breaking_changes.setdefault(change.pointer, change)
    if breaking_changes:
        return list(breaking_changes.values())
    pointer = defining(new, nearest(new, failure)[0])
    if covers(outer, inner) is False:
        reason = "some output of one is invalid under the other, though no example was found"
        return [BreakingChange(reason, pointer)]
    return [Unproven(_why_unproven(inner, outer), pointer)]


def _confirmed(examples: Iterator[Any], writer: Source) -> Iterator[tuple[Any, str]]:
    check = SchemaCheck(writer.root)
    for example in examples:
        ordered = _in_order(writer, example)
        if check(text := compact_json(ordered)) is None:
            yield ordered, text


def _in_order(source: Source, value: Any, pointers: tuple[str, ...] = ("",)) -> Any:
    """The value as a model would write it, with properties in the order of the schema."""
    if not isinstance(value, dict | list):
        return value
    here = in_place_subschemas(source, pointers, value)
    if isinstance(value, list):
        return [_in_order(source, item, (*source.below(here, index),)) for index, item in enumerate(value)]
    declared = [
        name for each in here for name in source.assertions(each).get("properties", ()) if name in value
    ]
    return {
        name: _in_order(source, value[name], (*source.below(here, name),)) for name in [*declared, *value]
    }


def _whole_fractions(writer: Source, reader: Source, inner: Form) -> list[Incompatibility]:
    """The one difference that normalizing loses: in draft 4 alone, 1.0 is not an integer."""
    if (
        reader.draft("") is not Draft.DRAFT_4
        or covers(form_of(reader.root), form_of(writer.root)) is not False
    ):
        return []
    example, read = None, SchemaCheck(reader.root)
    with suppress(SamplingLimitError):
        texts = map(compact_json, islice(Sampler().values(inner), MAX_EXAMPLES))
        fractions = (json.loads(text, parse_int=float) for text in texts)
        example = next((text for _, text in _confirmed(fractions, writer) if read(text)), None)
    reason = "a whole number can be written as 1.0, which draft 4 does not take for an integer"
    hint = "Or keep `$schema` and each `type: integer` as they were."
    return [BreakingChange(reason, example=example, hint=hint)]


def _why_unproven(*forms: Form) -> str:
    if any(isinstance(unfolded(form).view(), RawView) for form in forms):
        return "the schema has too many alternatives, or keywords that interact in a way that is not modelled"
    return "neither a proof nor an example that breaks a client was found"
