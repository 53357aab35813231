"""Puts the lowered schema together."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from spyreform.documents import compact_json
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.grammar.numbers import wholes_before_fractions
from spyreform.lowering.arrays import write_array
from spyreform.lowering.context import Fragment, LoweringContext, Target
from spyreform.lowering.features import Feature
from spyreform.lowering.numbers import write_number
from spyreform.lowering.objects import ObjectWriter
from spyreform.lowering.shapes import Types, ValueShape
from spyreform.lowering.solver import Solver
from spyreform.lowering.strings import write_string
from spyreform.pointers import parent, steps
from spyreform.schema.keywords import Schema
from spyreform.schema.source import Source
from spyreform.schema.terms import NEVER, Terms, all_of

MAX_INLINE_DEPTH = 48
"""Backends' JSON readers stop at about 128 levels, so deeper parts go to `$defs`."""
MAX_SHAPES = 50_000
MIN_SHARED_PATTERN = 200

UNSATISFIABLE = "No value can meet this schema."
UNSATISFIABLE_FIX = (
    "Look for an empty enum, crossed bounds, clashing types, a pattern that nothing matches,"
    " or a required name that is not allowed."
)


@dataclass(frozen=True)
class LoweredSchema:
    schema: Schema
    gaps: dict[str, Finding]
    """The keywords that it does not enforce, by pointer."""
    notes: list[Finding]
    """Its other differences from the original."""

    prefers_grammar: bool
    """Whether the backend's own converter would be slow on it, or lose names or rare spellings."""

    # The rest says what to give up if the backend cannot compile it.
    fragments: list[Fragment]
    large_counts: set[str]
    """Keywords, by pointer, that a backend may accept one by one and refuse together."""
    has_derived_patterns: bool
    """Whether it spent any of the pattern budget."""
    has_counted_lengths: bool
    """Whether a length went into a pattern, which can be slow to compile."""
    compile_cost: float
    """Of a grammar's strings."""


def lower(source: Source, target: Target) -> LoweredSchema:
    """Raises ConstraintError."""
    solver, context = Solver(source), LoweringContext(target)
    terms = all_of(source.term(""))
    if not solver.is_possible(terms):
        raise ConstraintError(
            FindingCode.UNSATISFIABLE,
            UNSATISFIABLE,
            pointer=solver.contradiction(terms),
            fix=UNSATISFIABLE_FIX,
        )
    schema = _Writer(solver, context).document(terms)
    return LoweredSchema(
        schema=schema,
        gaps=context.gaps,
        notes=list(context.notes.values()),
        prefers_grammar=context.prefers_grammar,
        fragments=context.fragments,
        large_counts=context.large_counts,
        has_derived_patterns=context.pattern_budget.is_used,
        has_counted_lengths=context.has_counted_lengths,
        compile_cost=context.compile_cost,
    )


@dataclass(frozen=True)
class _Placeholder:
    """Stands for a schema until it is known whether to inline it or to put it under `$defs`."""

    origin: ValueShape | str
    """A shape, or the text of a schema that several shapes may come to."""


class _Writer:
    def __init__(self, solver: Solver, context: LoweringContext) -> None:
        self._solver = solver
        self._context = context
        self._schemas: dict[_Placeholder, Schema | _Placeholder] = {}
        self._pending: list[ValueShape] = []
        self._uses: Counter[_Placeholder] = Counter()
        self._names: dict[_Placeholder, str] = {}

    def document(self, terms: Terms) -> Schema:
        root = self._union(terms, keep_open=False)
        for shape in self._pending:
            self._schemas[_Placeholder(shape)] = self._shape(shape)
            if len(self._pending) > MAX_SHAPES:
                raise MemoryError
        self._count(root)
        # A reference at the top is the one place where some backends do not follow one.
        document: Schema = self._assemble(self._schemas[root] if isinstance(root, _Placeholder) else root, 0)
        definitions: Schema = {}
        while unwritten := list(self._names)[len(definitions) :]:
            definitions |= {self._names[part]: self._assemble(self._schemas[part], 0) for part in unwritten}
        return document | ({"$defs": definitions} if definitions else {})

    def _union(self, terms: Terms, *, keep_open: bool) -> Any:
        may_close = not (keep_open or self._context.has(Feature.OPEN_BY_DEFAULT))
        shapes = self._solver.generated(terms, may_close=may_close)
        if not shapes:
            if len(terms) == 1 and terms != (NEVER,) and not self._is_deliberately_false(terms):
                self._context.note(
                    FindingCode.UNSATISFIABLE,
                    UNSATISFIABLE,
                    UNSATISFIABLE_FIX,
                    self._solver.contradiction(terms),
                )
            return False
        if any(shape.types == Types.ANY and not shape.facts for shape in shapes):
            return {}
        parts = [self._placeholder(shape, keep_open) for shape in shapes]
        return parts[0] if len(parts) == 1 else {"anyOf": parts}

    def _is_deliberately_false(self, terms: Terms) -> bool:
        return terms[0].negated or "not" in self._solver.source.assertions(terms[0].pointer)

    def _placeholder(self, shape: ValueShape, keep_open: bool) -> _Placeholder:
        is_container = bool(shape.types & (Types.OBJECT | Types.ARRAY)) and not shape.find("enum")
        shape = replace(shape, keep_open=is_container and (keep_open or shape.keep_open))
        if (part := _Placeholder(shape)) not in self._schemas:
            self._schemas[part] = {}
            self._pending.append(shape)
        return part

    def _shape(self, shape: ValueShape) -> Schema | _Placeholder:
        if (values := shape.values()) is not None:
            return self._listed(shape, list(values.values()))
        self._context.gap(*shape.pointers("opaque"))
        present = [types for types in _IN_ORDER if shape.types & types]
        schemas = [self._typed(shape.only(types)) for types in present]
        if shape.types == Types.ANY and not shape.keep_open and (untyped := _untyped(shape, schemas)):
            self._note_untyped(shape, "object" if "properties" in untyped else "array")
            return untyped
        options = list(map(self._shared_if_long, schemas))
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _listed(self, shape: ValueShape, values: list[Any]) -> Schema:
        pointer = shape.find("enum")[0].pointer
        if self._context.refuses(pointer):
            self._context.gap(pointer)
            kinds = [types for types in _IN_ORDER if any(Types.of(each) & types for each in values)]
            return {"anyOf": [{"type": str(types.name).lower()} for types in kinds]}
        schema = {"const": values[0]} if len(values) == 1 else {"enum": values}
        self._context.fragments.append(Fragment([pointer], schema, shape))
        # xgrammar sorts the keys of a listed object, and spaces it or an array unlike the rest of the answer.
        has_containers = any(each and isinstance(each, dict | list) for each in values)
        is_respelt = has_containers and not self._context.target.is_lazy
        self._context.prefers_grammar |= is_respelt or bool(wholes_before_fractions(values))
        return schema

    def _note_untyped(self, shape: ValueShape, name: str) -> None:
        if not self._context.has(Feature.OPEN_BY_DEFAULT):
            self._context.loss(
                f"Only an {name} is generated here, although the schema has no type and allows other values.",
                f"Set type to {name}, or list the types that are meant.",
                parent(shape.find("members" if name == "object" else "items")[0].pointer),
            )

    def _shared_if_long(self, schema: Schema) -> Schema | _Placeholder:
        """A pattern or a list of ranges can be kilobytes long, and every request carries every copy."""
        lists_ranges = any(option["type"] == "integer" for option in schema.get("anyOf", ()))
        if len(schema.get("pattern", "")) < MIN_SHARED_PATTERN and not lists_ranges:
            return schema
        part = _Placeholder(compact_json(schema))
        self._schemas[part] = schema
        return part

    def _typed(self, shape: ValueShape) -> Schema:
        def write(terms: Terms, *, keep_open: bool = False) -> Any:
            return self._union(terms, keep_open=keep_open or shape.keep_open)

        match shape.types:
            case Types.OBJECT if shape.facts:
                return ObjectWriter(shape, self._solver, self._context, write).write()
            case Types.ARRAY if shape.facts:
                return write_array(shape, self._solver, self._context, write)
            case Types.STRING:
                return write_string(shape, self._context)
            case Types.NUMBER | Types.INTEGER | Types.FRACTION:
                return write_number(shape, self._context)
        return {"type": str(shape.types.name).lower()}

    def _count(self, root: Any) -> None:
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, _Placeholder):
                self._uses[node] += 1
                pending += [self._schemas[node]] if self._uses[node] == 1 else []
            elif isinstance(node, dict | list):
                pending += node.values() if isinstance(node, dict) else node

    def _assemble(self, node: Any, depth: int) -> Any:
        if isinstance(node, dict):
            return {key: self._assemble(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list):
            return [self._assemble(item, depth + 1) for item in node]
        if not isinstance(node, _Placeholder):
            return node
        is_plain = isinstance(node.origin, ValueShape) and not node.origin.facts
        if is_plain or (self._uses[node] == 1 and depth < MAX_INLINE_DEPTH):
            return self._assemble(self._schemas[node], depth)
        return {"$ref": f"#/$defs/{self._names.setdefault(node, f'd{len(self._names)}')}"}


_IN_ORDER = (Types.OBJECT, Types.ARRAY, Types.STRING, Types.NUMBER, Types.BOOLEAN, Types.NULL)


def _untyped(shape: ValueShape, schemas: list[Schema]) -> Schema | None:
    """`properties` or `items` without a `type` stays so: it means the same, and xgrammar takes the hint."""
    constrained = [schema for schema in schemas if schema.keys() != {"type"}]
    written = {steps(fact.pointer)[-1] for fact in shape.find("members", "items")}
    if len(constrained) == 1 and constrained[0].keys() & written & {"properties", "items"}:
        return {keyword: value for keyword, value in constrained[0].items() if keyword != "type"}
    return None
