"""Gathers the schemas that are to be evaluated, each with its cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spyreform.definition import Definition
from spyreform.evaluation import Grader
from spyreform.evaluation.unsatisfiable import unsatisfiable_cases
from spyreform.findings import ConstraintError
from spyreform_cli.definitions import read_definition
from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.eval.case_files import read_cases
from spyreform_cli.eval.local_check import LocalCheck
from spyreform_cli.manifests import SchemaManifest, read_schemas
from spyreform_cli.terminal import tell

MAX_WARNINGS = 10


@dataclass(frozen=True)
class Suite:
    manifest: SchemaManifest
    definition: Definition
    check: LocalCheck
    graders: list[Grader]


def read_suites(paths: Sequence[Path], names: Sequence[str], cases: Path | None) -> list[Suite]:
    """Raises CliError."""
    manifests = _chosen(read_schemas(paths), names)
    if cases and len(manifests) > 1:
        raise CliError(f"--cases is for one schema. Choose it with --schema: {_listed(manifests)}.")
    # One that cannot be read may have cases, so it is not passed over.
    manifests = [
        each for each in manifests if cases or not each.resource or each.resource.spec.evaluation.cases
    ]
    if not manifests:
        raise CliError("No schema has cases. Add spec.evaluation.cases, or give --cases FILE.")
    suites: dict[str, Suite] = {}
    for manifest in manifests:
        suite = _suite(manifest, cases)
        if (first := suites.setdefault(key := manifest.metadata.key, suite)) is not suite:
            here, there = manifest.origin.place(), first.manifest.origin.place()
            raise CliError(f"{here}: {key} is also at {there}. Evaluate each by itself.")
    return list(suites.values())


def _chosen(manifests: list[SchemaManifest], names: Sequence[str]) -> list[SchemaManifest]:
    if not manifests:
        raise CliError("There is no StructuredSchema in these manifests.")
    for name in names:
        if not any(name in _names(each) for each in manifests):
            raise CliError(f"These manifests have no schema {name}, but {_listed(manifests)}.")
    return [each for each in manifests if not names or _names(each).intersection(names)]


def _suite(manifest: SchemaManifest, cases: Path | None) -> Suite:
    definition = read_definition(manifest)
    constraint = definition.constraint
    with errors_at(manifest.origin.place(), ConstraintError):
        check = LocalCheck(definition)
    if cases:
        graders = read_cases(cases, constraint)
    else:
        graders = [Grader(case, constraint) for case in definition.evaluation.cases]
    unsatisfiable = unsatisfiable_cases([each.case for each in graders], constraint, writes_undeclared=True)
    for each in unsatisfiable[:MAX_WARNINGS]:
        tell(f"{cases or manifest.origin.file}: {each}")
    return Suite(manifest, definition, check, graders)


def _names(manifest: SchemaManifest) -> set[str]:
    return {manifest.metadata.name, manifest.metadata.key}


def _listed(manifests: Sequence[SchemaManifest]) -> str:
    return ", ".join(each.metadata.key for each in manifests)
