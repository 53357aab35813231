"""Writes an object's properties, in the order in which they are generated."""

from typing import Any

from spyreform.findings import FindingCode
from spyreform.lowering.context import Fragment, LoweringContext, Write
from spyreform.lowering.counts import with_counts
from spyreform.lowering.features import Feature
from spyreform.lowering.names import NameRules
from spyreform.lowering.shapes import Members, ValueShape
from spyreform.lowering.solver import Solver
from spyreform.lowering.strings import MAX_EXCLUDED_LENGTH, is_plain_ascii, report_quotes, write_pattern
from spyreform.lowering.undeclared import (
    DECLARED_COMES_BACK,
    NameClassifier,
    PatternProperty,
    Undeclared,
    keyword_pointer,
)
from spyreform.patterns.operations import any_text_except
from spyreform.patterns.printing import has_escapes
from spyreform.pointers import child, parent
from spyreform.schema.keywords import Schema
from spyreform.schema.validators import matches

MIN_SLOW_NAME_CHARACTERS = 24
"""xgrammar's converter takes about 10 ms for each character of the names that an open object declares."""


class ObjectWriter:
    def __init__(self, shape: ValueShape, solver: Solver, context: LoweringContext, write: Write) -> None:
        self._shape = shape
        self._context = context
        self._clauses = shape.clauses()
        self._rules = NameRules(shape, solver)
        names = dict.fromkeys(shape.names() + (self._rules.listed() or []))
        members = {name: self._rules.allow(name) and write(shape.member(name)) for name in names}
        self._classifier = NameClassifier(shape, solver, context, write, members)
        self._properties = {name: schema for name, schema in members.items() if schema is not False}
        self._forbidden = [name for name, schema in members.items() if schema is False]

    def write(self) -> Schema:
        schema: Schema = {"type": "object"}
        if self._properties:
            schema["properties"] = self._properties
        if required := self._shape.required():
            schema["required"] = required
            for fact in self._shape.find("required"):
                self._context.takes(Feature.REQUIRED, fact.pointer)
        for fact in self._shape.find("alwaysTagged"):
            self._context.loss(
                f"The tag {fact.value!r} is always generated, although the schema does not require it.",
                "List it in `required`, to say so.",
                child(parent(fact.pointer), "discriminator"),
            )
        schema |= self._undeclared()
        if "patternProperties" in schema:
            # vLLM refuses patternProperties beside a plain `type`, even if this xgrammar enforces them.
            schema["type"] = ["object"]
        return with_counts(schema, self._shape, self._context)

    def _undeclared(self) -> Schema:
        """What may stand beside the declared properties."""
        for fact in self._shape.find("closedByBackend"):
            self._note_closed(fact.pointer)
        if self._shape.is_closed() or self._rules.listed() is not None:
            return {"additionalProperties": False}
        undeclared = self._classifier.classify(self._rules, may_close=self._may_close())
        if undeclared.patterned:
            return self._write_patterned(undeclared)
        if undeclared.rest is False:
            return {"additionalProperties": False}
        return self._write_open(undeclared.rest)

    def _write_open(self, others: Any) -> Schema:
        context = self._context
        pointer = self._clauses[0].pointer if self._clauses else ""
        has_patterns = any(clause.value.patterned for clause in self._clauses)
        if others == {} and not has_patterns and self._may_close() and self._declares_enough():
            self._note_closed(pointer)
            return self._forbid() if context.has(Feature.FALSE_PROPERTIES) else {}
        if not context.has(Feature.ADDITIONAL_PROPERTIES):
            stated = (clause for clause in self._clauses if clause.value.others and others != {})
            context.gap(*(keyword_pointer(clause, "additionalProperties") for clause in stated))
            if pointer and self._properties:
                context.gap(pointer, reason=DECLARED_COMES_BACK)

        leaks = bool(self._forbidden) and not context.has(Feature.FALSE_PROPERTIES)
        leaks |= not context.has(Feature.UNUSUAL_NAMES) and not all(map(is_plain_ascii, self._properties))
        # Sorted, so that a union's branches get one pattern, which is then compiled once.
        names = sorted([*self._properties, *self._forbidden])
        context.prefers_grammar |= (
            not context.target.is_lazy and sum(map(len, names)) >= MIN_SLOW_NAME_CHARACTERS
        )
        if not leaks:
            return self._forbid() | {"additionalProperties": True if others == {} else others}
        if max(map(len, names)) <= MAX_EXCLUDED_LENGTH and context.has(Feature.PATTERN_PROPERTIES):
            patterned = [PatternProperty(any_text_except(names), others)]
            return self._write_patterned(Undeclared(patterned, False, [pointer]))
        self._report_forbidden()
        if not self._forbidden:
            context.gap(
                pointer, reason="A name that is not plain ASCII can come back as an additional property."
            )
        return {"additionalProperties": True if others == {} else others}

    def _note_closed(self, pointer: str) -> None:
        backend = self._context.target.backend
        self._context.note(
            FindingCode.NARROWER,
            f"{backend} generates only declared properties, although the schema allows others.",
            "Set additionalProperties to false, or to true, to say which is meant.",
            parent(pointer),
        )

    def _may_close(self) -> bool:
        """Whether the backend would have kept undeclared names out of the original too."""
        is_stated = any(clause.value.others for clause in self._clauses)
        return not (is_stated or self._shape.keep_open or self._context.has(Feature.OPEN_BY_DEFAULT))

    def _declares_enough(self) -> bool:
        least = max(1, self._shape.extent("Properties")[0])
        # With no property left to write, the backend would take it for any object at all.
        return self._shape.declares_properties() and least <= len(self._properties)

    def _write_patterned(self, undeclared: Undeclared) -> Schema:
        patterned, rest, pointers = undeclared
        schemas = {write_pattern(entry.tree, self._context): entry.schema for entry in patterned}
        for entry in patterned:
            report_quotes(entry.tree, pointers, self._context)
        if not self._context.has(Feature.PATTERNS_ON_VALUES):
            self._context.prefers_grammar |= any(has_escapes(entry.tree) for entry in patterned)
        alone = {"type": ["object"], "patternProperties": dict.fromkeys(schemas, {"type": "null"})}  # noqa: RUF024
        self._context.fragments.append(Fragment(pointers, alone))
        schema = self._forbid() if self._context.has(Feature.FALSE_PROPERTIES) else {}
        schema["patternProperties"] = schemas
        if rest is not False and self._may_close():
            self._context.note(
                FindingCode.NARROWER,
                f"{self._context.target.backend} generates only names that are declared or match a pattern.",
                "Set additionalProperties to false if that is what is meant.",
                pointers[0],
            )
            return schema
        if rest is not False and not self._context.has(Feature.FALSE_PROPERTIES):
            self._report_forbidden()
        return schema | {"additionalProperties": True if rest == {} else rest}

    def _forbid(self) -> Schema:
        forbidden = dict.fromkeys(self._forbidden, False)
        return {"properties": self._properties | forbidden} if forbidden else {}

    def _report_forbidden(self) -> None:
        """A name is forbidden by all the subschemas that apply to it together."""
        for clause in self._clauses:
            for keyword in _keywords_for(self._forbidden, clause.value):
                pointer = clause.pointer if keyword == "properties" else keyword_pointer(clause, keyword)
                self._context.gap(pointer, reason="It cannot keep one name out of an open object.")


def _keywords_for(names: list[str], members: Members) -> list[str]:
    matched = {name for name in names for pattern in members.patterned if matches(pattern, name)}
    applies = {
        "properties": members.named.keys() & names,
        "patternProperties": matched,
        "additionalProperties": members.others and set(names) - matched - members.named.keys(),
    }
    return [keyword for keyword, does in applies.items() if does]
