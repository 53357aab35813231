"""Reports the cases that can never pass, and rejects a schema that has too many, as a cluster would."""

from dataclasses import replace

from spyreform.api.deployment import Backend
from spyreform.definition import Definition
from spyreform.evaluation import is_enough
from spyreform.evaluation.unsatisfiable import unsatisfiable_cases
from spyreform_cli.check.results import CheckOutcome, Result
from spyreform_cli.definitions import LocatedFinding, locate_error


def with_case_findings(result: Result, definition: Definition, backends: set[Backend]) -> Result:
    cases, needed = definition.evaluation.cases, definition.evaluation.min_pass_percent
    # The verdict has shown by now that the constraint can be worked on within bounds.
    if not (cases and result.enforcement):
        return result
    unsatisfiable = unsatisfiable_cases(
        cases, definition.constraint, writes_undeclared=Backend.XGRAMMAR not in backends
    )
    may_pass = is_enough(len(cases) - len(unsatisfiable), len(cases), needed)
    severity = {"severity": "warning" if may_pass else "error"}
    located = (locate_error(result.manifest, each) for each in unsatisfiable)
    found = [LocatedFinding(finding.model_copy(update=severity), line) for finding, line in located]
    result = replace(result, findings=found + result.findings)
    return (
        result if may_pass else replace(result, outcome=CheckOutcome.REJECTED, enforcement=None, engine=None)
    )
