"""Works out which property names an object allows, and which subschemas apply to each."""

from dataclasses import dataclass

from spyreform.lowering.context import LoweringContext, Target
from spyreform.lowering.features import Feature
from spyreform.lowering.shapes import Fact, Types, ValueShape
from spyreform.lowering.solver import Solver
from spyreform.lowering.strings import TEXT_KEYWORDS, write_string
from spyreform.patterns.comparison import surely_disjoint
from spyreform.patterns.operations import in_both, without
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import ANY_CHARACTER, ANY_TEXT, NOTHING, Repeat, Tree, either, one_of
from spyreform.schema.terms import ALWAYS, Term, Terms, all_of

MAX_OVERLAPS = 16
_PATTERN_FEATURES = frozenset(
    [Feature.PATTERNS, Feature.COUNTED_PATTERNS, Feature.PATTERNS_ON_VALUES, Feature.CLASSES_WITHOUT_QUOTES]
)


class NameRules:
    """An object's `propertyNames`."""

    def __init__(self, shape: ValueShape, solver: Solver) -> None:
        self._source = solver.source
        strings = {
            fact: [
                each.only(Types.STRING) for each in solver.shapes((fact.value,)) if each.types & Types.STRING
            ]
            for fact in shape.find("propertyNames")
        }
        self._strings = {
            fact: shapes for fact, shapes in strings.items() if all(each.facts for each in shapes)
        }

    def allow(self, name: str) -> bool:
        return all(self._source.accepts(fact.value, name) for fact in self._strings)

    def listed(self) -> list[str] | None:
        """The only names that there can be, if a rule lists them."""
        for shapes in self._strings.values():
            enums = [shape.values() for shape in shapes]
            if None not in enums:
                return [name for enum in enums if enum for name in enum.values()]
        return None

    def trees(self) -> dict[str, Tree | None]:
        """What each rule allows, by its pointer. None where no tree says that."""
        options = {fact.pointer: list(map(_as_tree, shapes)) for fact, shapes in self._strings.items()}
        return {
            pointer: None if None in trees else either(tree for tree in trees if tree is not None)
            for pointer, trees in options.items()
        }


def _as_tree(strings: ValueShape) -> Tree | None:
    if (values := strings.values()) is not None:
        return one_of(value for value in values.values() if isinstance(value, str))
    if strings.find("opaque"):
        return None
    if not strings.find(*TEXT_KEYWORDS):
        return Repeat(ANY_CHARACTER, *strings.extent("Length"))
    # Lowering for a target that has only patterns gives the whole rule as one pattern.
    patterns_only = LoweringContext(Target("", _PATTERN_FEATURES))
    pattern = write_string(strings, patterns_only).get("pattern")
    return None if patterns_only.gaps else parse_pattern(pattern).tree if pattern else ANY_TEXT


@dataclass(frozen=True)
class NamePartition:
    """The names that match exactly the same of an object's patterns."""

    tree: Tree
    matched: tuple[tuple[Fact, Term], ...]
    """For each of those patterns, its clause and its subschema."""

    def terms(self, clauses: list[Fact]) -> Terms:
        """What a value under such a name must meet."""
        matching = {clause for clause, _ in self.matched}
        rests = [clause.value.others or ALWAYS for clause in clauses if clause not in matching]
        return all_of(*(term for _, term in self.matched), *rests)


def split_names(clauses: list[Fact], solver: Solver) -> list[NamePartition] | None:
    """Disjoint partitions, since backends get overlapping patterns wrong. None if too many or too large."""
    patterns = [partition for clause in clauses for partition in _patterns(clause, solver)]
    partitions: list[NamePartition] = []
    for index, new in enumerate(patterns):
        pieces = [(without(new.tree, *(old.tree for old in patterns[:index])), new.matched)]
        for old in partitions:
            pieces[-1:-1] = [
                (without(old.tree, new.tree), old.matched),
                (in_both(old.tree, new.tree), old.matched + new.matched),
            ]
        partitions = [NamePartition(tree, matched) for tree, matched in pieces if tree not in (None, NOTHING)]
        if any(tree is None for tree, _ in pieces) or len(partitions) > len(patterns) + MAX_OVERLAPS:
            return None
    return partitions


def _patterns(clause: Fact, solver: Solver) -> list[NamePartition]:
    """Merges the patterns that overlap and have the same schema, so that they need not be split."""
    partitions: list[NamePartition] = []
    for pattern, term in clause.value.patterned.items():
        tree = parse_pattern(pattern).tree
        for old in list(partitions):
            [(_, old_term)] = old.matched
            if solver.shapes((old_term,)) == solver.shapes((term,)) and not surely_disjoint(old.tree, tree):
                partitions.remove(old)
                tree = ANY_TEXT if ANY_TEXT in (old.tree, tree) else either([old.tree, tree])
        partitions.append(NamePartition(tree, ((clause, term),)))
    return partitions
