"""The inputs and the result of analysing a constraint, whatever its kind."""

from dataclasses import dataclass, field
from itertools import compress

from spyreform.analysis.compiler import Compiler, CompileRequest, CompileResult
from spyreform.analysis.examples import texts_to_try
from spyreform.api.deployment import Backend
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform.lowering import Feature
from spyreform.validation import OutputValidator
from spyreform.verdict import EngineConstraint, Policy

WALKS = 24


@dataclass(frozen=True)
class AnalysisContext:
    """One definition, and the build of a backend that it is analysed for."""

    definition: Definition
    backend: Backend
    features: frozenset[Feature]
    compiler: Compiler
    policy: Policy
    is_compact: bool

    @property
    def budget_seconds(self) -> int:
        return self.policy.compile_budget_seconds

    @property
    def is_lazy(self) -> bool:
        """Whether the backend looks at the vocabulary only while decoding."""
        return self.backend is Backend.GUIDANCE

    def probe(self, requests: list[CompileRequest]) -> list[CompileResult]:
        return self.compiler.probe(requests, self.budget_seconds) if requests else []

    def compile(self, request: CompileRequest) -> "Compilation":
        """Also tries the definition's examples."""
        texts = texts_to_try(self.definition.examples, self.definition.constraint.kind)
        result = self.compiler.compile(request.model_copy(update={"texts": texts}), self.budget_seconds)
        allowed = set(compress(texts, result.accepts))
        return Compilation(EngineConstraint(kind=request.kind, text=request.text), result, allowed)


@dataclass(frozen=True)
class Compilation:
    engine: EngineConstraint
    result: CompileResult
    allowed_examples: set[str]


@dataclass(frozen=True)
class Analysis:
    """The last compilation of a constraint, and the findings so far."""

    compilation: Compilation
    validator: OutputValidator
    findings: list[Finding] = field(default_factory=list)
    needed_characters: float = 0
    """The length of an answer that must be possible."""
