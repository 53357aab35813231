"""Joins the grammars of a request's tools, and of its answer, into one for the whole turn."""

import json
import re
from collections.abc import Iterable, Mapping

from spyreform.api.deployment import Backend
from spyreform.constraint import Kind
from spyreform.documents import compact_json
from spyreform.grammar.rules import GrammarBuilder, Notation, lark_regex
from spyreform.verdict import EngineConstraint
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.calls import (
    ARGUMENT_KEYS,
    CLOSINGS,
    OPENINGS,
    SEPARATORS,
    call_header,
)

_LEXEME = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)


def can_join(answer: EngineConstraint, backend: Backend) -> bool:
    """vLLM converts a grammar from the other backend's notation only if it is the whole constraint.

    A structural tag already says how the model calls tools, for the engine's parser to read.
    """
    if answer.kind is Kind.GRAMMAR:
        is_lark = Notation.LARK.begins(answer.text) or "::=" not in answer.text
        return is_lark == (backend is Backend.GUIDANCE)
    return answer.kind is not Kind.STRUCTURAL_TAG


def turn_grammar(
    backend: Backend,
    arguments: Mapping[str, EngineConstraint],
    answer: EngineConstraint | None,
    *,
    parallel: bool,
) -> EngineConstraint:
    """Calls of the tools that `arguments` names, or else the answer if there is one."""
    if backend is Backend.GUIDANCE:
        return EngineConstraint(kind=Kind.GRAMMAR, text=_in_lark(arguments, answer, parallel))
    tag = {"type": "structural_tag", "format": _in_tag(arguments, answer, parallel)}
    return EngineConstraint(kind=Kind.STRUCTURAL_TAG, text=compact_json(tag))


def _in_tag(
    arguments: Mapping[str, EngineConstraint], answer: EngineConstraint | None, parallel: bool
) -> Json:
    call = _any_of(
        _sequence(_texts(call_header(name, key) for key in ARGUMENT_KEYS), _tag_part(each), _texts("}"))
        for name, each in arguments.items()
    )
    # A separator may also follow the last call, so that the tag holds each tool's grammar only once.
    calls = {"type": "plus", "content": _sequence(call, _optional(SEPARATORS))} if parallel else call
    framed = _sequence(_optional(OPENINGS), calls, _optional(CLOSINGS))
    return _any_of([_tag_part(answer), framed]) if answer else framed


def _tag_part(constraint: EngineConstraint) -> Json:
    match constraint.kind:
        case Kind.JSON:
            return {"type": "json_schema", "json_schema": json.loads(constraint.text)}
        case Kind.CHOICE:
            return _texts(json.loads(constraint.text))
        case Kind.REGEX:
            return {"type": "regex", "pattern": constraint.text}
    return {"type": "grammar", "grammar": constraint.text}


def _sequence(*elements: Json) -> Json:
    return {"type": "sequence", "elements": elements}


def _any_of(elements: Iterable[Json]) -> Json:
    return {"type": "or", "elements": list(elements)}


def _texts(texts: Iterable[str]) -> Json:
    return _any_of({"type": "const_string", "value": text} for text in texts)


def _optional(texts: Iterable[str]) -> Json:
    return {"type": "optional", "content": _texts(texts)}


def _in_lark(
    arguments: Mapping[str, EngineConstraint], answer: EngineConstraint | None, parallel: bool
) -> str:
    rules = GrammarBuilder(Notation.LARK)

    def texts(choices: Iterable[str]) -> str:
        # guidance's lexer never backs out of a longer lexeme, so these are cut where an answer's JSON is.
        return rules.any_of(" ".join(map(rules.literal, _LEXEME.findall(text))) for text in choices)

    def part(constraint: EngineConstraint) -> str:
        match constraint.kind:
            case Kind.JSON:
                return rules.any_of([f"%json {constraint.text}"])
            case Kind.CHOICE:
                return texts(json.loads(constraint.text))
            case Kind.REGEX:
                return rules.any_of([f"/{lark_regex(constraint.text)}/"])
        return rules.any_of([f"%lark {{\n{constraint.text}\n}}"])

    call = rules.any_of(
        f"{texts(call_header(name, key) for key in ARGUMENT_KEYS)} {part(each)} {texts('}')}"
        for name, each in arguments.items()
    )
    more = f"({texts(SEPARATORS)} {call})*" if parallel else ""
    framed = f"{texts(OPENINGS)}? {call} {more} {texts(CLOSINGS)}?"
    return rules.text(rules.any_of([part(answer), framed] if answer else [framed]))
