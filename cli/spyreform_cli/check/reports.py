"""Prints the results of `check`. Whatever comes from a manifest is printed as text, never as markup."""

import json
from collections import Counter
from enum import StrEnum
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import typer

from spyreform_cli.check.results import CheckOutcome, Result
from spyreform_cli.definitions import LocatedFinding
from spyreform_cli.terminal import as_xml, printable

_COLOURS = {
    "Full": "green",
    **dict.fromkeys(["Partial", "Deleted", "warning"], "yellow"),
    **dict.fromkeys(["Rejected", "Breaking", "error"], "red"),
}


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    JUNIT = "junit"


class Report(NamedTuple):
    results: list[Result]
    has_baseline: bool

    @property
    def failures(self) -> int:
        return sum(not each.accepted for each in self.results)


def render(report: Report, format: ReportFormat) -> str:
    writers = {
        ReportFormat.TEXT: _text,
        ReportFormat.JSON: _json,
        ReportFormat.GITHUB: _github,
        ReportFormat.JUNIT: _junit,
    }
    return writers[format](report)


def _text(report: Report) -> str:
    lines = []
    for result in report.results:
        title = typer.style(printable(result.manifest.metadata.key), bold=True)
        revision = f"@{result.revision}" if result.revision else ""
        lines.append(f"{_coloured(result.outcome)} {title}{revision}")
        for finding, line in result.findings:
            place = printable(f"{result.manifest.origin.file}:{line}")
            label = f"{_coloured(finding.severity)} [{finding.code}]"
            lines.append(f"  {place}: {label} {printable(finding.pointer)}".rstrip())
            lines += [f"    {printable(text)}" for text in (finding.message, finding.fix) if text]
    return "\n".join([*lines, _summary(report)])


def _json(report: Report) -> str:
    def entry(result: Result, **verdict: Any) -> dict[str, Any]:
        return {
            "name": result.manifest.metadata.name,
            "namespace": result.manifest.metadata.namespace,
            **verdict,
            "file": result.manifest.origin.file,
            "findings": [finding.to_wire() | {"line": line} for finding, line in result.findings],
        }

    schemas = [
        entry(
            result,
            revision=result.revision,
            accepted=result.accepted,
            enforcement=result.enforcement,
            engineKind=result.engine and result.engine.kind,
            engineText=result.engine and result.engine.text,
            compatible=result.compatible,
        )
        for result in report.results
        if result.outcome is not CheckOutcome.DELETED
    ]
    document = {"schemas": schemas}
    if report.has_baseline:
        deleted = (each for each in report.results if each.outcome is CheckOutcome.DELETED)
        document["deleted"] = [entry(each, accepted=each.accepted) for each in deleted]
    return json.dumps(document, indent=2)


def _github(report: Report) -> str:
    def data(text: str) -> str:
        return printable(text).replace("%", "%25")

    def value(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    lines = [
        f"::{finding.severity} file={value(result.manifest.origin.file)},line={line},"
        f"title={value(f'{result.manifest.metadata.key} {finding.code}')}::{data(str(finding))}"
        for result in report.results
        for finding, line in result.findings
    ]
    return "\n".join([*lines, _summary(report)])


def _junit(report: Report) -> str:
    counts = {"tests": str(len(report.results)), "failures": str(report.failures)}
    suites = Element("testsuites", counts)
    suite = SubElement(suites, "testsuite", {"name": "spyreform check", **counts})
    for result in report.results:
        origin, metadata = result.manifest.origin, result.manifest.metadata
        case = SubElement(suite, "testcase", classname=metadata.namespace, name=metadata.name)
        case.attrib |= {"file": origin.file, "line": str(origin.line())}
        if errors := result.errors:
            first = errors[0].finding
            failure = SubElement(case, "failure", type=first.code, message=str(first))
            failure.text = _listed(origin.file, errors)
        if warnings := [located for located in result.findings if located not in errors]:
            SubElement(case, "system-out").text = _listed(origin.file, warnings)
    return as_xml(suites)


def _listed(file: str, findings: list[LocatedFinding]) -> str:
    return "\n".join(printable(f"{file}:{line}: [{finding.code}] {finding}") for finding, line in findings)


def _coloured(word: str) -> str:
    return typer.style(word, fg=_COLOURS[word])


def _summary(report: Report) -> str:
    counts = Counter[str](result.outcome for result in report.results)
    summary = f"{counts['Full']} Full, {counts['Partial']} Partial, {counts['Rejected']} rejected"
    changes = f", {counts['Breaking']} breaking, {counts['Deleted']} deleted"
    return summary + changes if report.has_baseline else summary
