"""A schema's `validations`, ready to run."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from spyreform.api.schema import RuleAction, Validation
from spyreform.constraint import Constraint, Kind
from spyreform.findings import ConstraintError, Finding, FindingCode, warning
from spyreform.rules.answers import read_json
from spyreform.rules.expression import Expression, ExpressionError, position
from spyreform.rules.lints import lints
from spyreform.rules.schema_types import answer_type
from spyreform.rules.types import ANY

MAX_WARNINGS = 10
"""For all the rules of a schema. It bounds the time that is spent on suggestions."""


class RuleError(ConstraintError):
    def __init__(self, index: int, error: ExpressionError) -> None:
        super().__init__(FindingCode.INVALID_RULE, error.finding.message, fix=error.finding.fix)
        self.index = index
        self.line = error.line
        """Within the rule."""


class RuleSet:
    def __init__(self, validations: Sequence[Validation], constraint: Constraint) -> None:
        """Raises RuleError, which is a ConstraintError, for the first rule that is not valid."""
        self._validations = validations
        self._is_json = constraint.kind is Kind.JSON
        self._type = answer_type(constraint) if validations else ANY
        self.expressions: list[Expression] = []
        for index, each in enumerate(validations):
            try:
                self.expressions.append(Expression(each.rule, self._type, f"The rule {each.name!r}"))
            except ExpressionError as error:
                raise RuleError(index, error) from None

    def warnings(self) -> Iterator[Finding]:
        found = ((each, lint) for each in self._validations for lint in lints(each.rule, self._type))
        for each, lint in islice(found, MAX_WARNINGS):
            _, place = position(each.rule, lint.at)
            message = f"The rule {each.name!r} may be wrong at {place}: {lint.problem}."
            yield warning(FindingCode.DOUBTFUL_RULE, message, lint.fix)

    def read(self, text: str) -> Any:
        """The value of `self`. Raises ValueError."""
        return read_json(text, self._type) if self._is_json else text

    def failures(self, text: str, *, with_warnings: bool = True) -> Iterator[tuple[Validation, str]]:
        """Each rule that an answer which meets the constraint has not passed, and why."""
        pairs = zip(self._validations, self.expressions, strict=True)
        wanted = [pair for pair in pairs if with_warnings or pair[0].action is RuleAction.DENY]
        try:
            value = self.read(text) if wanted else None
        except ValueError as error:
            return iter([(rule, f"it cannot be evaluated: {error}") for rule, _ in wanted])
        return ((rule, reason) for rule, expression in wanted if (reason := expression.failure(value)))

    def denials(self, text: str) -> Iterator[tuple[Validation, str]]:
        return self.failures(text, with_warnings=False)
