"""A run as JUnit XML: a suite for each schema, and a test for each case."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from spyreform_cli.eval.runs import CaseResult, Run, SchemaResult
from spyreform_cli.eval.text import explanation
from spyreform_cli.terminal import as_xml, printable


def as_junit(run: Run) -> str:
    cases = [case for schema in run.schemas for case in schema.cases]
    suites = Element("testsuites", _counts(cases), name="spyreform eval")
    for schema in run.schemas:
        suite = SubElement(suites, "testsuite", _counts(schema.cases), name=schema.key)
        suite.append(_properties(run, schema))
        suite.extend(_test(schema, case) for case in schema.cases)
    return as_xml(suites)


def _counts(cases: Sequence[CaseResult]) -> dict[str, str]:
    errors = sum(case.unanswered for case in cases)
    return {
        "tests": str(len(cases)),
        "failures": str(sum(not case.passed for case in cases) - errors),
        "errors": str(errors),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }


def _properties(run: Run, schema: SchemaResult) -> Element:
    properties = Element("properties")
    for name, value in (
        ("model", run.model),
        ("revision", schema.revision or ""),
        ("sent", schema.sent),
        ("passPercent", f"{schema.pass_percent:g}"),
        ("minPassPercent", f"{schema.min_pass_percent:g}"),
        *(("note", note) for note in schema.notes),
    ):
        SubElement(properties, "property", name=name, value=value)
    return properties


def _test(schema: SchemaResult, case: CaseResult) -> Element:
    test = Element("testcase", classname=schema.key, name=case.name, time=f"{case.seconds:.3f}")
    if not case.passed:
        fault = SubElement(test, "error" if case.unanswered else "failure", message=case.reason or "")
        fault.text = "\n".join(printable(f"{label}: {value}") for label, value in explanation(case))
    return test
