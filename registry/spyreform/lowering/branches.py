"""Narrows a branch of a `oneOf`, so that it no longer overlaps the others.

A branch loses only objects that its author does not mean, or that the backend never writes. Left whole, it
would have to list every way in which an undeclared property can make an object fail the other branches.
"""

from spyreform.lowering.shapes import Members, Types, ValueShape, condition
from spyreform.pointers import follow, parent
from spyreform.schema.source import Source
from spyreform.schema.terms import ALWAYS, NEVER


def narrowed_branch(shape: ValueShape, source: Source, *, may_close: bool) -> ValueShape:
    """With `may_close`, the backend writes no undeclared name unless it is told to."""
    unions = [pointer for pointer in shape.pointers("excludes") if pointer.endswith("/oneOf")]
    if not unions or not shape.types & Types.OBJECT:
        return shape
    for pointer in dict.fromkeys(unions):
        # A tag with a default is not in `required`, yet Pydantic and OpenAPI read no object without it.
        match follow(source.root, parent(pointer)):
            case {"discriminator": {"propertyName": tag}} if (
                tag in shape.names() and tag not in shape.required()
            ):
                shape &= condition(Types.OBJECT, pointer, required=[tag], alwaysTagged=tag)
    if may_close and _says_nothing_of_other_names(shape):
        declared = Members(dict.fromkeys(shape.names(), ALWAYS), others=NEVER)
        shape &= condition(Types.OBJECT, unions[0], members=declared, closedByBackend=True)
    return shape


def _says_nothing_of_other_names(shape: ValueShape) -> bool:
    return (
        not shape.keep_open
        and not shape.find("propertyNames", "minProperties", "opaque")
        and not any(clause.value.others or clause.value.patterned for clause in shape.clauses())
        and shape.declares_properties()
    )
