"""Adds a warning for what is doubtful in each rule."""

from dataclasses import replace

from spyreform.definition import Definition
from spyreform.findings import FindingCode, warning
from spyreform.rules.expression import position
from spyreform.rules.lints import lints
from spyreform.rules.schema_types import answer_type
from spyreform_cli.results import LocatedFinding, Result, rule_line


def with_rule_warnings(result: Result, definition: Definition) -> Result:
    found = []
    for index, validation in enumerate(definition.validations):
        for lint in lints(validation.rule, answer_type(definition.constraint)):
            line, place = position(validation.rule, lint.at)
            message = f"The rule {validation.name!r} may be wrong at {place}: {lint.problem}."
            finding = warning(FindingCode.INVALID_RULE, message, lint.fix)
            found.append(LocatedFinding(finding, rule_line(result.manifest, index, line)))
    return replace(result, findings=result.findings + found)
