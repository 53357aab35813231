"""Schemas in the canonical form of jsonschema-rs, and what applies to the parts of a value."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any

import jsonschema_rs
from jsonschema_rs import canonical
from jsonschema_rs.canonical import ArrayView, CanonicalizationError, ObjectView

from spyreform.schema.validators import matches, predicate_for

Form = jsonschema_rs.CanonicalSchema

MAX_UNFOLDINGS = 8


def form_of(schema: Any) -> Form:
    return jsonschema_rs.canonicalize(schema, validate_formats=True, offline=True)


ANYTHING = form_of(True)
NOTHING = form_of(False)
_TYPES = ("string", "number", "boolean", "null", "array", "object")


def covers(outer: Form, inner: Form) -> bool | None:
    """The library's own answer, if it has one."""
    try:
        answer = outer.covers(inner)
    except CanonicalizationError:
        return None
    return answer == canonical.Containment.YES if isinstance(answer, canonical.Containment) else None


def both(one: Form, other: Form) -> Form | None:
    try:
        return one.intersect(other)
    except CanonicalizationError:
        return None


def without(form: Form, other: Form) -> Form | None:
    try:
        return form.subtract(other)
    except CanonicalizationError:
        return None


def are_disjoint(one: Form, other: Form) -> bool:
    common = both(unfolded(one), unfolded(other))
    return common is not None and common.satisfiability() == canonical.Satisfiability.NO


def accepts(form: Form, value: Any) -> bool:
    return _validator(form)(value)


@lru_cache(maxsize=256)
def _validator(form: Form) -> Callable[[Any], bool]:
    return predicate_for(form.to_json_schema())


def unfolded(form: Form) -> Form:
    """The same values, with the references at its top replaced by their targets where that can be done."""
    for _ in range(MAX_UNFOLDINGS):
        match form.view():
            case canonical.ReferenceView(uri) if (target := form.definition(uri)) is not None:
                form = target
            case canonical.AllOfView(branches) if (
                merged := _merged(branches)
            ) is not None and merged != form:
                form = merged
            case _:
                break
    return form


def _merged(branches: list[Form]) -> Form | None:
    try:
        return _all_of(map(unfolded, branches))
    except CanonicalizationError:
        return None


def alternatives(form: Form) -> Iterator[Form]:
    """Forms that together hold exactly its values, each of one type if possible."""
    form = unfolded(form)
    match form.view():
        case canonical.AnyOfView(branches):
            for branch in branches:
                yield from alternatives(branch)
        case canonical.TrueView():
            yield from (form_of({"type": name}) for name in _TYPES)
        case canonical.MultiTypeView(types) if len(types) > 1:
            yield from (form_of({"type": name}) for name in types)
        case canonical.FalseView():
            pass
        case _:
            yield form


def finite_values(form: Form) -> list[Any] | None:
    match unfolded(form).view():
        case canonical.ConstView(value):
            return [value]
        case canonical.EnumView(values):
            return list(values)
        case canonical.FalseView():
            return []
    return None


def is_only(form: Form, type_name: str) -> bool:
    """Whether the form is a whole type, such as any object, for which the library has no typed view."""
    view = form.view()
    return isinstance(view, canonical.MultiTypeView) and view.types == [type_name]


def _all_of(forms: Iterable[Form]) -> Form:
    return reduce(Form.intersect, forms)


class ObjectForm:
    """The objects of a form that allows nothing else."""

    def __init__(self, view: ObjectView | None) -> None:
        self.least = (view and view.min_properties) or 0
        self.most = view.max_properties if view else None
        self.required = view.required if view else []
        self.names = (view and view.property_names) or form_of({"type": "string"})
        self.named = view.properties if view else {}
        self.patterned = view.pattern_properties if view else {}
        self.others = (view and view.additional_properties) or ANYTHING
        self.violations = view.violations if view else []

    @classmethod
    def of(cls, form: Form) -> "ObjectForm | None":
        view = form.view()
        return cls(view) if isinstance(view, ObjectView) else cls(None) if is_only(form, "object") else None

    def member(self, name: str) -> Form:
        if not accepts(self.names, name):
            return NOTHING
        forms = [form for pattern, form in self.patterned.items() if matches(pattern, name)]
        forms += [self.named[name]] if name in self.named else []
        return _all_of(forms or [self.others])

    def unnamed_member(self, matching: Iterable[str]) -> Form:
        """For a name that is not declared, and matches these patterns and no others."""
        return _all_of([self.patterned[each] for each in matching if each in self.patterned] or [self.others])

    def known_names(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.named, *(finite_values(self.names) or [])]))


class ArrayForm:
    """The arrays of a form that allows nothing else."""

    def __init__(self, view: ArrayView | None) -> None:
        self.least = (view and view.min_items) or 0
        self.most = view.max_items if view else None
        self.distinctness = view.distinctness if view else canonical.Distinctness.UNCONSTRAINED
        self.leading = view.prefix_items if view else []
        self.others = (view and view.items) or ANYTHING
        self.contains = view.contains if view else []

    @classmethod
    def of(cls, form: Form) -> "ArrayForm | None":
        view = form.view()
        return cls(view) if isinstance(view, ArrayView) else cls(None) if is_only(form, "array") else None

    def item(self, index: int) -> Form:
        if self.most is not None and index >= self.most:
            return NOTHING
        return self.leading[index] if index < len(self.leading) else self.others

    def distinguishing_indexes(self, other: "ArrayForm") -> range:
        """The indexes worth comparing: in both forms, later items are like the last of these."""
        return range(max(len(self.leading), len(other.leading)) + 1)
