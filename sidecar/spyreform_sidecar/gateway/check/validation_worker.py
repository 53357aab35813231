"""The process that runs the validators and rules that would take too long on the event loop."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.findings import ConstraintError
from spyreform.rules import Expression, parse_answer
from spyreform.rules.expression import TOO_COSTLY
from spyreform.rules.meter import MAX_COST, CostExceededError, Meter
from spyreform.validation import OutputValidator
from spyreform_runtime.worker import serve

COST_OF_A_TURN = MAX_COST // 5

_validator = lru_cache(maxsize=8)(OutputValidator)
_expression = lru_cache(maxsize=32)(Expression)


def handle(request: dict[str, Any]) -> Any:
    constraint, output = Constraint(kind=Kind(request["kind"]), text=request["text"]), request["output"]
    if "rules" in request:
        return _run_rules(constraint, output, request["rules"])
    return _validate(constraint, output)


def _validate(constraint: Constraint, output: str | None) -> dict[str, Any] | None:
    """The violation, which is empty for a valid output. None if no validator can be built."""
    try:
        validator = _validator(constraint)
        violation = None if output is None else validator.check(output)
    except ConstraintError:
        return None
    return asdict(violation) if violation else {}


def _run_rules(constraint: Constraint, output: str, sources: list[str]) -> list[str | None]:
    """Why each of the first few rules fails, or None. It stops once it has had its turn."""
    reasons: list[str | None] = []
    spent = 0
    try:
        value = parse_answer(output, constraint)
        for source in sources:
            expression, meter = _expression(source, constraint), Meter(MAX_COST)
            reasons.append(expression.metered_failure(value, meter))
            if (spent := spent + MAX_COST - meter.left + 50 * len(source)) >= COST_OF_A_TURN:
                break
    except CostExceededError:
        reasons.append(TOO_COSTLY)
    except ValueError as error:
        reasons.append(f"it cannot be evaluated: {error}")
    return reasons


if __name__ == "__main__":
    serve(handle)
