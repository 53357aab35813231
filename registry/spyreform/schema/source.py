"""The author's schema: its subschemas by pointer, its references, and what it accepts."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin

import jsonschema_rs

from spyreform.findings import ConstraintError, FindingCode
from spyreform.pointers import child, follow, parent
from spyreform.schema.drafts import Draft
from spyreform.schema.keywords import ASSERTIONS, children, item_keywords, pointers_under, subschemas
from spyreform.schema.terms import ALWAYS, NEVER, Term
from spyreform.schema.validators import matches, predicate_for

# Only ever a key: nothing is fetched.
_ROOT_URI = "https://schema.invalid/root"
_DEPENDENTS = {
    "if": ("then", "else"),
    "patternProperties": ("additionalProperties",),
    "contains": ("minContains", "maxContains"),
}


class Source:
    def __init__(self, root: Any) -> None:
        self.root = root
        self._scopes: dict[str, tuple[str, Draft]] = {"": (_ROOT_URI, Draft.DRAFT_2020)}
        self._named = {_ROOT_URI: ""}
        if isinstance(root, dict):
            self._index(root, "", *self._scopes[""])
        self.assertions = cache(self._assertions)
        self.term = cache(self._term)
        self._validator = cache(self._build_validator)

    def draft(self, pointer: str) -> Draft:
        return self._scope(pointer)[1]

    def _assertions(self, pointer: str) -> dict[str, Any]:
        """The keywords of a subschema that count under its draft, in the author's order."""
        schema, draft = follow(self.root, pointer), self.draft(pointer)
        if not isinstance(schema, dict):
            return {}
        if "$ref" in schema and draft <= Draft.DRAFT_7:
            return {"$ref": schema["$ref"]}
        return {
            keyword: value for keyword, value in schema.items() if ASSERTIONS.get(keyword, draft + 1) <= draft
        }

    def resolve(self, pointer: str, reference: str) -> str | None:
        """Where a reference made at `pointer` leads, if that is within the schema."""
        base = self._scope(pointer)[0]
        uri, fragment = (
            (base, reference[1:]) if reference.startswith("#") else urldefrag(urljoin(base, reference))
        )
        fragment = unquote(fragment)
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{uri}#{fragment}")
        try:
            target = self._named[uri] + fragment
            follow(self.root, target)
        except LookupError:
            return None
        return target

    def target(self, pointer: str) -> str | None:
        """Where the subschema's `$ref` leads, if it has one that stays within the schema."""
        schema = self.assertions(pointer)
        return self.resolve(pointer, schema["$ref"]) if "$ref" in schema else None

    def applied(self, pointer: str, *keywords: str) -> list[str]:
        """The subschemas that these keywords hold or, for `$ref`, lead to."""
        found = []
        for keyword in keywords:
            if keyword != "$ref":
                found += pointers_under(self.assertions(pointer), pointer, keyword)
            elif (target := self.target(pointer)) is not None:
                found.append(target)
        return found

    def below(self, pointers: Iterable[str], step: str | int) -> list[str]:
        """The subschemas that these apply to the property of this name, or to the item at this index."""
        return [found for pointer in pointers for found in _below(self.assertions(pointer), pointer, step)]

    def governed_by(self, keyword_pointer: str) -> list[str]:
        """The keyword, the keywords beside it that depend on it, and all that those refer to."""
        dependents = _DEPENDENTS.get(keyword_pointer.rpartition("/")[2], ())
        locations = [keyword_pointer, *(child(parent(keyword_pointer), each) for each in dependents)]
        for location in locations:
            for pointer, target in self._references.items():
                if f"{pointer}/$ref/".startswith(f"{location}/") and target not in locations:
                    locations.append(target)
        return locations

    @cached_property
    def _references(self) -> dict[str, str]:
        """Without those to the root, which holds everything."""
        return {
            pointer: target
            for pointer, schema in subschemas(self.root)
            if isinstance(schema.get("$ref"), str) and (target := self.resolve(pointer, schema["$ref"]))
        }

    def accepts(self, term: Term, value: Any) -> bool:
        if term in (ALWAYS, NEVER):
            return term == ALWAYS
        return self._validator(term.pointer)(value) != term.negated

    def _term(self, pointer: str) -> Term:
        """Sees through plain references, so that all the uses of a definition share one term."""
        passed = {pointer}
        while (assertions := self.assertions(pointer)).keys() == {"$ref"}:
            if (target := self.target(pointer)) is None:
                break
            if target in passed:
                raise circular_reference(child(pointer, "$ref"))
            passed.add(pointer := target)
        if follow(self.root, pointer) is False:
            return NEVER
        return Term(pointer) if assertions else ALWAYS

    def _scope(self, pointer: str) -> tuple[str, Draft]:
        while pointer not in self._scopes:
            pointer = parent(pointer)
        return self._scopes[pointer]

    def _index(self, schema: dict[str, Any], pointer: str, base: str, draft: Draft) -> None:
        draft = Draft.named_by(schema, draft)
        identifier = schema.get("id" if draft is Draft.DRAFT_4 else "$id")
        if isinstance(identifier, str) and not ("$ref" in schema and draft <= Draft.DRAFT_7):
            uri, fragment = urldefrag(identifier)
            if uri:
                base = urljoin(base, uri)
                self._named[base] = pointer
            if fragment:
                self._named[f"{base}#{fragment}"] = pointer
        for keyword in ("$anchor", "$dynamicAnchor"):
            if keyword in schema:
                self._named[f"{base}#{schema[keyword]}"] = pointer
        self._scopes[pointer] = (base, draft)
        for location, each in children(schema, pointer):
            self._index(each, location, base, draft)

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry([(_ROOT_URI, self.root)], retriever=_fetch_nothing)

    def _build_validator(self, pointer: str) -> Callable[[Any], bool]:
        return predicate_for({"$ref": f"{_ROOT_URI}#{quote(pointer)}"}, self._registry)


def _below(schema: dict[str, Any], pointer: str, step: str | int) -> list[str]:
    if isinstance(step, int):
        leading, others = item_keywords(schema)
        found = [child(pointer, leading, step)] if step < len(schema.get(leading, ())) else []
    else:
        others = "additionalProperties"
        found = [child(pointer, "properties", step)] if step in schema.get("properties", ()) else []
        patterns = (each for each in schema.get("patternProperties", ()) if matches(each, step))
        found += [child(pointer, "patternProperties", each) for each in patterns]
    return found or ([child(pointer, others)] if others in schema else [])


def circular_reference(pointer: str) -> ConstraintError:
    return ConstraintError(
        FindingCode.CIRCULAR_REFERENCE,
        "The schema refers to itself without going into a property or an item.",
        pointer=pointer,
        fix="Point the reference at the definition that is meant.",
    )


def _fetch_nothing(uri: str) -> Any:
    raise LookupError(uri)
