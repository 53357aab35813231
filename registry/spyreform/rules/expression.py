"""One rule, ready to run."""

from typing import Any

from spyreform.constraint import Constraint
from spyreform.findings import ConstraintError, FindingCode
from spyreform.rules.checker import check_boolean
from spyreform.rules.evaluator import compile_tree
from spyreform.rules.macros import truth
from spyreform.rules.meter import MAX_COST, CostExceededError, EvaluationError, Meter
from spyreform.rules.parser import parse
from spyreform.rules.schema_types import answer_type
from spyreform.rules.syntax import SourceError
from spyreform.rules.types import Type

FALSE = "it is false"
TOO_COSTLY = "it ran past its cost limit"

_EXCERPT = 30


def position(source: str, at: int) -> tuple[int, str]:
    """The line within the expression, counted from 1, and the place as a message gives it."""
    line, column = source.count("\n", 0, at) + 1, at - source.rfind("\n", 0, at)
    excerpt = source[at : at + _EXCERPT].partition("\n")[0]
    return line, f"line {line}, column {column}" + (f" (`{excerpt}`)" if excerpt else "")


class ExpressionError(ConstraintError):
    def __init__(self, source: str, error: SourceError, subject: str) -> None:
        self.line, place = position(source, error.at)
        message = f"{subject} is not valid at {place}: {error.problem}."
        super().__init__(FindingCode.INVALID_RULE, message, fix=error.fix)


class Expression:
    def __init__(self, source: str, constraint: Constraint | Type, subject: str = "The expression") -> None:
        """Raises ExpressionError, which is a ConstraintError, and whose message starts with `subject`."""
        try:
            tree = parse(source)
            self_type = constraint if isinstance(constraint, Type) else answer_type(constraint)
            check_boolean(tree, {"self": self_type})
        except SourceError as error:
            raise ExpressionError(source, error, subject) from None
        self._steps = tree.size
        self._run = compile_tree(tree)

    def failure(self, value: Any) -> str | None:
        """Why it does not hold for a value from `parse_answer`, or None. The reason may quote the value."""
        try:
            return self.metered_failure(value, Meter(MAX_COST))
        except CostExceededError:
            return TOO_COSTLY

    def metered_failure(self, value: Any, meter: Meter) -> str | None:
        """Raises CostExceededError once the meter runs out."""
        meter.variables[0] = value
        # Each rule pays for what it sets up, so that it costs the same alone and among others.
        meter.paid_for.clear()
        meter.spend(self._steps)
        try:
            return None if truth(meter, self._run(meter)) else FALSE
        except EvaluationError as error:
            return f"it cannot be evaluated: {error}"
        except RecursionError:
            return "it cannot be evaluated: a value is nested too deeply"
