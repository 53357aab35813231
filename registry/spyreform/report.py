"""What a sidecar says about its pod at `/status`."""

from collections.abc import Sequence
from enum import StrEnum

from spyreform.api.deployment import FoundVersions
from spyreform.api.schema import Enforcement, EvaluationResult, SchemaState
from spyreform.findings import Finding
from spyreform.model import Model

API_PORT = 8000
ADMIN_PORT = 8002
MAX_FINDINGS = 20
MAX_FAILED_CASES = 20


def most_important(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")[:MAX_FINDINGS]


class Phase(StrEnum):
    """Why a pod is or is not ready. These appear as the reasons of a deployment's conditions."""

    CHECKING_VERSIONS = "CheckingVersions"
    VERSION_MISMATCH = "VersionMismatch"
    COMPILER_FAILED = "CompilerFailed"
    UNSUPPORTED_SHAPE = "UnsupportedShape"
    STARTING_ENGINE = "StartingEngine"
    WRONG_MODEL = "WrongModel"
    BACKEND_BROKEN = "BackendBroken"
    ENGINE_HUNG = "EngineHung"
    WAITING_FOR_CATALOG = "WaitingForCatalog"
    WARMING = "Warming"
    EVALUATING = "Evaluating"
    SCHEMA_LOST = "SchemaLost"
    READY = "Ready"


class SchemaReport(Model):
    candidate_id: str
    state: SchemaState
    """The candidate's state."""
    findings: list[Finding] = []
    serving_revision: str | None = None
    enforcement: Enforcement | None = None
    compile_seconds: float = 0.0
    """How long the serving revision took to compile."""
    awaiting_evaluation: list[str] | None = None
    """The ids of the versions that are warm, and that the catalog has no result for."""
    evaluations: list[EvaluationResult] | None = None
    """This pod's own runs. The port has no keys, so they hold no case's name or text."""


class PodIdentity(Model):
    engine: str
    """From the operator: a digest of the settings that can change an answer."""
    instance: str
    """New at each start of the sidecar."""


class PodReport(Model):
    phase: Phase
    message: str
    identity: PodIdentity | None = None
    versions: FoundVersions | None = None
    catalog: str = ""
    """The digest of the catalog that the pod has read."""
    policy_id: str = ""
    grammar_bytes: int = 0
    """What the served schemas take in the engine's cache."""
    schemas: dict[str, SchemaReport] = {}
    key_digests: dict[str, list[str]] | None = None
    """By tenant, if the pod has keys."""
