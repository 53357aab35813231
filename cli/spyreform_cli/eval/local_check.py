"""Holds an answer to its schema and rules, where no deployment has done so."""

from spyreform.api.schema import RuleAction
from spyreform.definition import Definition
from spyreform.evaluation import Mismatch
from spyreform.rules import RuleSet
from spyreform.validation import OutputValidator


class LocalCheck:
    def __init__(self, definition: Definition) -> None:
        """Raises ConstraintError."""
        self._validator = OutputValidator(definition.constraint)
        self._rules = RuleSet(definition.validations, definition.constraint)

    def run(self, text: str) -> tuple[Mismatch | None, list[str]]:
        """Why a deployment would withhold the answer, and the rules that it would warn of."""
        if violation := self._validator.check(text):
            return Mismatch("the answer breaks the schema", "a valid answer", str(violation)), []
        broken = list(self._rules.failures(text))
        if not (denials := [(rule, why) for rule, why in broken if rule.action is RuleAction.DENY]):
            return None, [rule.name for rule, _ in broken]
        return Mismatch(
            f"the answer breaks {', '.join(rule.name for rule, _ in denials)}",
            " ".join(rule.message or rule.rule.strip() for rule, _ in denials),
            ", ".join(f"{rule.name}: {why}" for rule, why in denials),
        ), []
