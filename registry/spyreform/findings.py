"""What Spyreform has to tell a schema's author."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from typing import Literal, Self

from spyreform.model import Model


class FindingCode(StrEnum):
    """The codes of this release. `Finding.code` stays a string, since another release may have more."""

    # The text cannot be read.
    NOT_ONE_CONSTRAINT = auto()
    INVALID_SYNTAX = auto()
    DUPLICATE_KEY = auto()
    INVALID_NUMBER = auto()
    TOO_LARGE = auto()
    TOO_DEEP = auto()

    # It is not a usable constraint.
    INVALID_SCHEMA = auto()
    INVALID_REGEX = auto()
    INVALID_STRUCTURAL_TAG = auto()
    INVALID_RULE = auto()
    UNKNOWN_DRAFT = auto()
    UNRESOLVED_REFERENCE = auto()
    CIRCULAR_REFERENCE = auto()
    UNSATISFIABLE = auto()
    TOO_COMPLEX = auto()

    # It does not say what its author meant.
    WRAPPED_SCHEMA = auto()
    MISPLACED_PROPERTY = auto()
    UNKNOWN_KEYWORD = auto()
    UNKNOWN_PROPERTY = auto()
    UNKNOWN_FORMAT = auto()
    IGNORED_KEYWORD = auto()
    REGEX_DIALECT = auto()
    EXCLUDED_VALUE = auto()
    NULLABLE = auto()
    CONSTRAINS_NOTHING = auto()
    DOUBTFUL_RULE = auto()

    # The backend cannot compile it.
    UNSUPPORTED_KIND = auto()
    BACKEND_REFUSED = auto()
    GRAMMAR_STUCK = auto()
    COMPILE_TIMEOUT = auto()
    COMPILE_CRASHED = auto()
    COMPILE_NEAR_ENGINE_LIMIT = auto()

    # The backend generates more or less than it allows.
    NOT_ENFORCED = auto()
    NARROWER = auto()
    BACKEND_QUIRK = auto()

    # Generation may be slow, or be cut short.
    UNBOUNDED_STRING = auto()
    UNBOUNDED_ARRAY = auto()
    FREE_WHITESPACE = auto()
    NEVER_ENDS = auto()
    MAX_TOKENS_TOO_SMALL = auto()
    SLOW_COMPILE = auto()
    SLOW_MASK = auto()

    # An example does not hold.
    VALID_EXAMPLE_FAILS = auto()
    VALID_EXAMPLE_NOT_GENERATED = auto()
    INVALID_EXAMPLE_PASSES = auto()

    # A case is of no use.
    INVALID_CASE = auto()
    CASE_NEVER_PASSES = auto()

    # About an edit.
    BREAKING_CHANGE = auto()
    COMPATIBILITY_NOT_PROVEN = auto()
    COMPARISON_FAILED = auto()
    PROPERTIES_REORDERED = auto()
    REVERTED = auto()
    SCHEMA_DELETED = auto()

    # From the operator.
    SCHEMA_QUOTA = auto()
    SIZE_QUOTA = auto()
    CATALOG_FULL = auto()

    # From the sidecar.
    COMPILE_QUOTA = auto()
    ENGINE_REFUSED = auto()
    QUARANTINED = auto()
    EVALUATION_FAILED = auto()
    MISSING_FEATURES = auto()
    INTERNAL_ERROR = auto()

    # From the CLI.
    INVALID_MANIFEST = auto()
    DUPLICATE_NAME = auto()


class Finding(Model):
    """One thing that is wrong or doubtful in a schema."""

    severity: Literal["error", "warning"]
    """An error rejects the schema; a warning does not."""
    code: str
    """A stable name for this kind of finding."""
    pointer: str = ""
    """Where in the schema, as a JSON pointer. Empty means the whole of it."""
    message: str
    """What is wrong."""
    fix: str = ""
    """What to change."""

    def __str__(self) -> str:
        location = f"{self.pointer}: " if self.pointer else ""
        return f"{location}{self.message} {self.fix}".strip()

    def as_error(self) -> Self:
        return self.model_copy(update={"severity": "error"})


def error(code: FindingCode, message: str, fix: str, pointer: str = "") -> Finding:
    return Finding(severity="error", code=code, pointer=pointer, message=message, fix=fix)


def warning(code: FindingCode, message: str, fix: str, pointer: str = "") -> Finding:
    return Finding(severity="warning", code=code, pointer=pointer, message=message, fix=fix)


def errors_among(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


class ConstraintError(ValueError):
    """A constraint cannot be read or used at all."""

    def __init__(
        self,
        code: FindingCode,
        message: str,
        *,
        pointer: str = "",
        fix: str = "",
        hints: Sequence[Finding] = (),
    ) -> None:
        """`hints` are further findings, such as warnings that may name the cause."""
        self.hints = hints
        self.finding = error(code, message, fix, pointer)
        super().__init__(str(self.finding))

    @staticmethod
    def of(finding: Finding, *hints: Finding) -> "ConstraintError":
        code = FindingCode(finding.code)
        return ConstraintError(code, finding.message, pointer=finding.pointer, fix=finding.fix, hints=hints)
